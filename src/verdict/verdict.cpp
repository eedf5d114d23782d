#include "verdict/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/secret.hpp"
#include "base/text.hpp"

namespace weir::verdict {
namespace {

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(redact(text))) {
    if (std::string_view("<>&\"").contains(letter)) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string counts_of(std::span<const Check> checks) {
  const auto count = [&](Verdict verdict) { return std::ranges::count(checks, verdict, &Check::verdict); };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}")", checks.size(),
                     count(Verdict::fail) + count(Verdict::inconclusive), count(Verdict::aborted));
}

std::string test_case(const Check& check) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                                xml_text(check.subject), xml_text(check.name), to_seconds(check.elapsed));
  if (check.verdict != Verdict::pass) {
    const std::string_view element = check.verdict == Verdict::aborted ? "error" : "failure";
    xml += fmt::format(R"(<{} type="{}" message="{}">)", element, name_of(check.verdict),
                       check.details.empty() ? "" : xml_text(check.details.front()));
    for (const std::string& line : check.details) xml += xml_text(line) + "\n";
    xml += fmt::format("</{}>", element);
  }
  return xml + "</testcase>\n";
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array names{"pass", "inconclusive", "fail", "aborted"};
  return names.at(static_cast<size_t>(verdict));
}

int exit_status(Verdict verdict) {
  constexpr std::array statuses{0, 3, 3, 1};
  return statuses.at(static_cast<size_t>(verdict));
}

Verdict verdict_of(std::span<const Check> checks) {
  if (checks.empty()) return Verdict::inconclusive;
  return std::ranges::max_element(checks, {}, &Check::verdict)->verdict;
}

std::string as_junit(std::span<const Check> checks) {
  std::string xml =
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>\n", counts_of(checks));
  const auto same_subject = [](const Check& one, const Check& other) { return one.subject == other.subject; };
  for (const auto suite : checks | std::views::chunk_by(same_subject)) {
    xml += fmt::format("  <testsuite name=\"{}\" {}>\n", xml_text(suite.front().subject), counts_of(suite));
    for (const Check& check : suite) xml += test_case(check);
    xml += "  </testsuite>\n";
  }
  return xml + "</testsuites>\n";
}

}  // namespace weir::verdict
