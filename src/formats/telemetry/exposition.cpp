#include "formats/telemetry/exposition.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/edit.hpp"

namespace weir::formats::telemetry {
namespace {

std::string_view take_until(std::string_view& rest, std::string_view ends) {
  rest = trim(rest);
  const std::string_view taken = rest.substr(0, rest.find_first_of(ends));
  rest = trim(rest.substr(taken.size()));
  return taken;
}

std::string_view take_word(std::string_view& rest) { return take_until(rest, " \t"); }

bool take(std::string_view& rest, char wanted) {
  if (!trim(rest).starts_with(wanted)) return false;
  rest = trim(rest).substr(1);
  return true;
}

// From after the opening quote to after the closing one.
std::optional<std::string> take_quoted(std::string_view& rest) {
  std::string text;
  for (size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] == '"') {
      rest.remove_prefix(i + 1);
      return text;
    }
    const bool escaped = rest[i] == '\\' && i + 1 < rest.size();
    if (escaped) ++i;
    text += escaped && rest[i] == 'n' ? '\n' : rest[i];
  }
  return std::nullopt;
}

}  // namespace

Result<std::optional<Sample>> ExpositionReader::read(std::string_view line) {
  if (take(line, '#')) {
    read_comment(line);
    return std::nullopt;
  }
  if (trim(line).empty()) return std::nullopt;
  if (!is_utf8(line)) return bad_record("the line is not UTF-8");
  Sample sample = defaults_;
  sample.name = take_until(line, "{ \t");
  sample.counter = is_counter(sample.name);
  if (take(line, '{')) sample.labels = WEIR_TRY(take_labels(line));
  take(line, '+');
  const Value value = number_of(Value::string(take_word(line)), arena_);
  if (sample.name.empty() || !value.present())
    return bad_record("expected a metric's name and value, as in Prometheus's text format");
  sample.value = value.as_double();
  const int64_t time_ms = integer_of(Value::string(take_word(line)), arena_);
  if (time_ms > 0 && time_ms < INT64_MAX / 1000) sample.time_us = time_ms * 1000;
  return sample;
}

void ExpositionReader::read_comment(std::string_view line) {
  if (take_word(line) != "TYPE") return;
  const std::string_view name = take_word(line);
  if (take_word(line) == "counter") counters_.insert(name);
}

Result<Value> ExpositionReader::take_labels(std::string_view& rest) {
  ObjectBuilder labels(arena_, 4);
  while (!take(rest, '}')) {
    const std::string_view name = take_until(rest, "= ");
    const auto value = take(rest, '=') && take(rest, '"') ? take_quoted(rest) : std::nullopt;
    if (!value) return bad_record("expected labels such as {{name=\"value\"}}");
    labels.set(name, Value::string(arena_.copy(std::string_view(*value))));
    take(rest, ',');
  }
  return labels.finish();
}

bool ExpositionReader::is_counter(std::string_view name) const {
  return counters_.contains(name) || name.ends_with("_total") || name.ends_with("_sum") ||
         name.ends_with("_count") || name.ends_with("_bucket");
}

}  // namespace weir::formats::telemetry
