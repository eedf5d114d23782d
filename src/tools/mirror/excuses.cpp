#include "tools/mirror/excuses.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.hpp"
#include "compare/differences.hpp"
#include "jq/program.hpp"
#include "record/json_text.hpp"

namespace weir::tools::mirror {
namespace {

// Short numbers stay, because an amount or a limit in a message is behaviour.
constexpr std::string_view normalising = R"jq(
  "[0-9a-fA-F]" as $hex
  | gsub("\($hex){8}(?:-\($hex){4}){3}-\($hex){12}"; "<id>")
  | gsub("\\d{4}-\\d\\d-\\d\\d[T ]\\d\\d:\\d\\d(?::\\d\\d(?:[.,]\\d+)?)?(?:Z|[+-]\\d\\d:?\\d\\d)?"; "<time>")
  | gsub("\\b0x\($hex)+\\b|(?<=\\w@)\($hex){4,16}\\b"; "<address>")
  | gsub("(?:\\b\\d{1,3}(?:\\.\\d{1,3}){3}|\\[(?:\($hex)*:){2,7}\($hex)+\\]|\\blocalhost)(?::\\d+)?"; "<address>")
  | gsub("(?<file>\\w\\.[A-Za-z]\\w*):\\d+(?::\\d+)?"; "\(.file):<line>")
  | gsub("\\b(?<word>line|column) \\d+"; "\(.word) <line>"; "i")
  | gsub("(?<name>(?:(?:\\b|_)(?:id|ID|pid)|[a-z]Id)\"?[=: ]\\s*\"?)[\\w-]*\\d[\\w-]*"; "\(.name)<id>")
  | gsub("#\\d+\\b|\\b(?=\($hex)*\\d)(?=\\d*[a-fA-F])\($hex){8,}\\b|(?<![\\d.])\\d{10,}"; "<id>")
  | gsub("(?<![A-Za-z0-9])(?=(?:[A-Za-z]*\\d){3})[A-Za-z0-9]{12,}"; "<id>")
)jq";

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t\n&|;,=\"'<>"));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

}  // namespace

std::string normalised_error(std::string_view text) {
  static const jq::Program program = jq::Program::compile(normalising, {}).value();
  Arena scratch(jq::max_scratch_bytes);
  std::string result(text);
  // A text too long for the program's limits is compared as it is.
  std::ignore =
      program.run(Value::string(text), {}, scratch, [&](Value output) { result = output.text(scratch); });
  return result;
}

bool varies_alike(std::string_view first, std::string_view second, std::string_view other) {
  const std::array texts{normalised_error(first), normalised_error(second), normalised_error(other)};
  const std::array words{split(texts[0], ' '), split(texts[1], ' '), split(texts[2], ' ')};
  const auto shared = [&](size_t index, auto direction) {
    const auto own = words[0] | direction;
    return std::ranges::mismatch(own, words.at(index) | direction).in1 - own.begin();
  };
  return shared(2, std::views::all) >= shared(1, std::views::all) &&
         shared(2, std::views::reverse) >= shared(1, std::views::reverse);
}

Amendments::Amendments(Value expected, Value actual, Arena& scratch) {
  for (const compare::Difference& difference : compare::differences(expected, actual, scratch)) {
    if (difference.kind != compare::Difference::Kind::changed) continue;
    const auto [left, right] = pairs_.emplace_back(text_or_json(difference.expected, scratch),
                                                   text_or_json(difference.actual, scratch));
    add_words(left, right);
  }
}

// A payload that is text is amended whole, and outputs repeat only its fields.
void Amendments::add_words(std::string_view expected, std::string_view actual) {
  while (!expected.empty() && !actual.empty()) {
    std::pair<std::string, std::string> words(take_word(expected), take_word(actual));
    if (words.first != words.second && !std::ranges::contains(pairs_, words))
      pairs_.push_back(std::move(words));
  }
}

bool Amendments::align(std::string_view expected, std::string_view actual) const {
  while (expected != actual) {
    const auto pair = std::ranges::find_if(pairs_, [&](const auto& candidate) {
      return expected.starts_with(candidate.first) && actual.starts_with(candidate.second);
    });
    const bool amended = pair != pairs_.end();
    if (!amended && (expected.empty() || actual.empty() || expected[0] != actual[0])) return false;
    expected.remove_prefix(amended ? pair->first.size() : 1);
    actual.remove_prefix(amended ? pair->second.size() : 1);
  }
  return true;
}

bool Amendments::explain(Value expected, Value actual, bool as_errors, Arena& scratch) const {
  if (pairs_.empty() && !as_errors) return false;
  if (!expected.is(Kind::string))
    return std::ranges::contains(pairs_, std::pair(to_json(expected), to_json(actual)));
  if (align(expected.text(scratch), actual.text(scratch))) return true;
  if (!as_errors) return false;
  std::string restored(actual.text(scratch));
  for (const auto& [left, right] : pairs_) {
    for (size_t at = 0; !right.empty() && (at = restored.find(right, at)) != std::string::npos;
         at += left.size())
      restored.replace(at, right.size(), left);
  }
  return normalised_error(expected.text(scratch)) == normalised_error(restored);
}

}  // namespace weir::tools::mirror
