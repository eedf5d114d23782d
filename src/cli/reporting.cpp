#include "cli/reporting.hpp"

#include "base/write_file.hpp"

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

Result<Exit> deliver(const verdict::Rendering& report, bool json, const JunitArgument& junit) {
  fmt::print("{}", json ? report.json : report.text);
  WEIR_TRY(junit.write(report.junit));
  return static_cast<Exit>(exit_status(report.verdict));
}

}  // namespace weir::cli
