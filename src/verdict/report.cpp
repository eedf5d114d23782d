#include "verdict/report.hpp"

#include <algorithm>

#include "base/secret.hpp"
#include "base/text.hpp"
#include "state/processes.hpp"

namespace weir::verdict {
namespace {

std::string text_of(const Report& report) {
  std::string text = report.summary.empty() ? "" : report.summary + "\n";
  for (const Check& check : report.checks) {
    constexpr std::array marks{"ok", "?", "FAIL", "FAIL"};
    text += fmt::format("{:6}{}: {}", marks.at(static_cast<size_t>(check.verdict)), printable(check.subject),
                        printable(check.name));
    for (const std::string& line : check.details)
      text += (&line == check.details.data() ? ": " : "\n      ") + printable(line);
    text += '\n';
  }
  text += fmt::format("{}: {}", printable(report.run.empty() ? report.name : report.run),
                      name_of(report.verdict()));
  if (!report.abort_reason.empty()) text += ": " + printable(report.abort_reason);
  return redact(text) + "\n";
}

std::string json_of(const Report& report) {
  Figures document;
  document.add("verdict", name_of(report.verdict())).add("kind", report.kind).add("name", report.name);
  if (!report.run.empty()) document.add("run", report.run);
  if (!report.abort_reason.empty()) document.add("reason", report.abort_reason);
  std::vector<Figures> checks;
  for (const Check& check : report.checks) {
    Figures& entry = checks.emplace_back();
    entry.add("subject", check.subject).add("name", check.name).add("verdict", name_of(check.verdict));
    entry.add("details", check.details);
  }
  return document.append(report.figures).add("checks", checks).json() + "\n";
}

// A reader of JUnit sees only checks, so a report that is no pass must have one that says why.
std::string junit_of(const Report& report) {
  std::vector<Check> checks = report.checks;
  if (!report.abort_reason.empty() || checks.empty()) {
    checks.push_back({report.name, "finished", report.verdict(), {report.abort_reason}});
  }
  return as_junit(checks);
}

Verdict verdict_named(std::string_view name) {
  for (const Verdict verdict : {Verdict::pass, Verdict::inconclusive, Verdict::fail}) {
    if (name_of(verdict) == name) return verdict;
  }
  return Verdict::aborted;
}

}  // namespace

Rendering render(const Report& report) {
  return {report.verdict(), text_of(report), json_of(report), junit_of(report)};
}

Status save_report(state::Store& store, const Report& report) {
  const Rendering forms = render(report);
  return store.use(state::Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      WEIR_TRY(connection.execute("DELETE FROM weir_reports WHERE run = $1", {report.run}));
      return connection.execute(
          fmt::format("INSERT INTO weir_reports (run, kind, verdict, as_text, as_json, as_junit, saved_ms) "
                      "VALUES ($1, $2, $3, $4, $5, $6, {})",
                      state::now_ms(connection)),
          {report.run, report.kind, name_of(forms.verdict), forms.text, forms.json, forms.junit});
    });
  });
}

Result<std::optional<Rendering>> find_report(state::Store& store, const std::string& run) {
  std::optional<Rendering> found;
  WEIR_TRY(store.use(state::Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        fmt::format("SELECT verdict, as_text, as_json, as_junit FROM weir_reports WHERE {} = $1 "
                    "ORDER BY saved_ms DESC LIMIT 1",
                    run.empty() ? "''" : "run"),
        {run}, [&](sql::Fields row) {
          found = {verdict_named(row[0].bytes), std::string(row[1].bytes), std::string(row[2].bytes),
                   std::string(row[3].bytes)};
          return true;
        });
  }));
  return found;
}

}  // namespace weir::verdict
