#include "compare/path.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::compare {
namespace {

bool is_identifier(std::string_view key) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !key.empty() && std::isdigit(static_cast<unsigned char>(key[0])) == 0 &&
         std::ranges::all_of(key, in_name);
}

std::string spell(const Path& path, bool with_indexes) {
  std::string text(path.root);
  for (const auto& [name, index] : path.steps) {
    if (index == Path::Step::member) {
      text.append(".").append(is_identifier(name) ? std::string(name) : to_json(Value::string(name)));
    } else {
      text.append(text.empty() ? ".[" : "[").append(with_indexes ? std::to_string(index) : "").append("]");
    }
  }
  return text.empty() ? "." : text;
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(".[ |,()"));
  text.remove_prefix(word.size());
  return word;
}

Result<std::string> take_quoted(std::string_view& text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  Arena arena;
  const Value name = WEIR_TRY(parse_json(text.substr(0, end + 1), arena));
  text.remove_prefix(end + 1);
  return std::string(name.text(arena));
}

bool take(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::string Path::text() const { return spell(*this, true); }
std::string Path::general_text() const { return spell(*this, false); }

Result<PathPattern::Step> PathPattern::take_step(std::string_view& text) {
  const bool dotted = take(text, '.');
  Step step;
  if (take(text, '[')) {
    if (text.starts_with('"')) {
      step.name = WEIR_TRY(take_quoted(text));
    } else {
      step.index = 0;
      const char* const end = std::from_chars(text.begin(), text.end(), step.index).ptr;
      step.any = end == text.begin();
      text = {end, text.end()};
    }
    if (take(text, ']')) return step;
  } else if (dotted && text.starts_with('"')) {
    return Step{WEIR_TRY(take_quoted(text))};
  } else if (const std::string_view word = take_word(text); dotted && !word.empty()) {
    return Step{.name = std::string(word), .any = word == "*"};
  }
  return config_error("not a step");
}

Result<PathPattern> PathPattern::parse(std::string_view text) {
  PathPattern pattern;
  std::string_view rest = text == "." ? "" : text;
  if (rest.starts_with('$')) pattern.root_ = take_word(rest);
  bool valid = !text.empty();
  while (valid && !rest.empty()) {
    Result<Step> step = take_step(rest);
    valid = step.has_value();
    if (valid && pattern.root_ == "$headers") step->name = to_lower(step->name);
    if (valid) pattern.steps_.push_back(std::move(*step));
  }
  if (valid) return pattern;
  return config_error(R"("{}" is not a path; write one like .total, .items[].price, .prices.* or ."a b")",
                      text);
}

bool PathPattern::covers(const Path& path) const {
  if (root_ != path.root || steps_.size() > path.steps.size()) return false;
  return std::equal(steps_.begin(), steps_.end(), path.steps.begin(), [](const Step& own, Path::Step step) {
    if (own.any) return (own.index == Path::Step::member) == (step.index == Path::Step::member);
    return own.index == step.index && own.name == step.name;
  });
}

}  // namespace weir::compare
