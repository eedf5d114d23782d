#include "tools/test/report.hpp"

#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::test {
namespace {

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (std::string_view("<>&\"").contains(letter)) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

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
  const auto counts = [](std::span<const Suite> some) {
    const Tally tally = Tally::of(some);
    return fmt::format(R"(tests="{}" failures="{}")", tally.cases, tally.failed);
  };
  std::string xml =
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", counts(suites));
  for (const Suite& suite : suites) {
    const std::string file = xml_text(suite.file);
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", file, counts({&suite, 1}));
    for (const auto& [name, elapsed, findings] : suite.cases) {
      xml += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)", file, xml_text(name),
                         to_seconds(elapsed));
      if (!findings.empty()) {
        xml += fmt::format(R"(<failure message="{}">)", xml_text(findings.front().text()));
        for (const Finding& finding : findings) xml += xml_text(finding.text()) + "\n";
        xml += "</failure>";
      }
      xml += "</testcase>\n";
    }
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace weir::tools::test
