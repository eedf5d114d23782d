#include "tools/test/report.hpp"

#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "verdict/verdict.hpp"

namespace weir::tools::test {
namespace {

Value json_text(std::string_view text, Arena& arena) {
  return Value::string(arena.copy(redact(is_utf8(text) ? std::string(text) : printable(text))));
}

Value json_of(const Suite& suite, const CaseResult& result, Arena& arena) {
  ArrayBuilder differences(arena);
  for (const Finding& finding : result.findings) {
    ObjectBuilder difference(arena);
    difference.set("subject", json_text(finding.subject, arena));
    difference.set("path", json_text(finding.path.empty() ? "." : finding.path, arena));
    difference.set("kind", Value::string(finding.kind));
    difference.set("message", json_text(finding.message, arena));
    differences.add(difference.finish());
  }
  ObjectBuilder object(arena);
  object.set("file", json_text(suite.file, arena));
  object.set("name", json_text(result.name, arena));
  object.set("verdict", Value::string(result.findings.empty() ? "pass" : "fail"));
  object.set("differences", differences.finish());
  return object.finish();
}

}  // namespace

Tally Tally::of(std::span<const Suite> suites) {
  Tally tally;
  for (const Suite& suite : suites) {
    tally.cases += suite.cases.size();
    for (const CaseResult& result : suite.cases) tally.failed += result.findings.empty() ? 0 : 1;
  }
  return tally;
}

std::string as_text(std::span<const Suite> suites) {
  constexpr size_t most_findings = 20;
  std::string text;
  for (const Suite& suite : suites) {
    text += printable(suite.file) + (suite.cases.empty() ? " has no tests\n" : "\n");
    for (const auto& [name, elapsed, findings] : suite.cases) {
      text += fmt::format("  {:6}{}\n", findings.empty() ? "ok" : "FAIL", printable(name));
      for (size_t i = 0; i < std::min(findings.size(), most_findings); ++i)
        text += fmt::format("        {}\n", findings[i].text());
      if (findings.size() > most_findings)
        text += fmt::format("        and {} more\n", findings.size() - most_findings);
    }
  }
  const Tally tally = Tally::of(suites);
  return text + fmt::format("{}: {} passed, {} failed\n", counted(tally.cases, "test"),
                            tally.cases - tally.failed, tally.failed);
}

std::string as_json(std::span<const Suite> suites) {
  Arena arena;
  ArrayBuilder tests(arena);
  for (const Suite& suite : suites) {
    for (const CaseResult& result : suite.cases) tests.add(json_of(suite, result, arena));
  }
  const Tally tally = Tally::of(suites);
  ObjectBuilder document(arena);
  document.set("verdict", Value::string(tally.failed == 0 ? "pass" : "fail"));
  document.set("passed", Value::integer(static_cast<int64_t>(tally.cases - tally.failed)));
  document.set("failed", Value::integer(static_cast<int64_t>(tally.failed)));
  document.set("tests", tests.finish());
  return to_json(document.finish()) + "\n";
}

std::string as_junit(std::span<const Suite> suites) {
  std::vector<verdict::Check> checks;
  for (const Suite& suite : suites) {
    for (const auto& [name, elapsed, findings] : suite.cases) {
      const auto outcome = findings.empty() ? verdict::Verdict::pass : verdict::Verdict::fail;
      checks.push_back({suite.file, name, outcome, {}, elapsed});
      for (const Finding& finding : findings) checks.back().details.push_back(finding.text());
    }
  }
  return verdict::as_junit(checks);
}

}  // namespace weir::tools::test
