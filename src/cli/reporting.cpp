#include "cli/reporting.hpp"

#include "base/text.hpp"
#include "base/write_file.hpp"
#include "record/json_reader.hpp"
#include "server/console/assets.hpp"
#include "state/load_samples.hpp"

namespace weir::cli {

void JunitArgument::declare(Arguments& arguments) {
  arguments.add("--junit FILE", file, "Also write the results here, as JUnit XML.");
}

// `weir test --junit *.yaml` would take the first pipeline for the report.
Status JunitArgument::check() const {
  if (!file.ends_with(".yaml") && !file.ends_with(".yml")) return {};
  return config_error("--junit would write over {}; name an XML file", file);
}

Status JunitArgument::write(std::string_view xml) const {
  return file.empty() ? Status() : write_file(file, xml, IfPresent::replace);
}

void HtmlArgument::declare(Arguments& arguments) {
  arguments.add("--html FILE", file, "Also write the report here, as one HTML page that needs nothing else.");
}

// With its value left out, it would take an input for the report.
Status HtmlArgument::check() const {
  for (const std::string_view ending : {".yaml", ".yml", ".json", ".jsonl", ".csv", ".parquet"}) {
    if (file.ends_with(ending)) return config_error("--html would write over {}; name an HTML file", file);
  }
  return {};
}

Status HtmlArgument::write_report(const verdict::Rendering& report, state::Store* store) const {
  if (file.empty()) return {};
  std::vector<std::string> samples;
  if (store != nullptr) {
    Arena arena;
    const std::string run(WEIR_TRY(parse_json(report.json, arena)).get("run", arena).text(arena));
    // A test that lost its store still gets a report, without charts.
    samples = state::load_samples(*store, run).value_or(samples);
  }
  const std::string content =
      fmt::format(R"({{"report":{},"samples":[{}]}})", report.json, join(samples, ","));
  return write_file(file, server::html_report(content), IfPresent::replace);
}

Status HtmlArgument::write_diagnosis(std::string_view json) const {
  return write_file(file, server::html_report(fmt::format(R"({{"diagnosis":{}}})", json)),
                    IfPresent::replace);
}

Result<Exit> deliver(const verdict::Rendering& report, bool json, const JunitArgument& junit,
                     const HtmlArgument& html, state::Store* store) {
  fmt::print("{}", json ? report.json : report.text);
  WEIR_TRY(junit.write(report.junit));
  WEIR_TRY(html.write_report(report, store));
  return static_cast<Exit>(exit_status(report.verdict));
}

}  // namespace weir::cli
