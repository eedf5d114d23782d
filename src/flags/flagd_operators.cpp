#include <algorithm>
#include <array>
#include <cmath>

#include "flags/coercion.hpp"
#include "flags/murmur3.hpp"
#include "flags/rule.hpp"
#include "flags/semantic_version.hpp"

namespace weir::flags {
namespace {

constexpr int64_t most_weight = INT32_MAX;

// The operands of `fractional` after the optional one that says what to hash.
std::span<const Rule> buckets_of(const Rule& rule) {
  return std::span(rule.operands).subspan(rule.operands.empty() || rule.operands[0].is_list ? 0 : 1);
}

// Past `most_weight` if it is not a whole number.
int64_t as_weight(Value weight) {
  if (weight.form() == Value::Form::integer) [[likely]]
    return std::clamp<int64_t>(weight.as_integer(), 0, most_weight + 1);
  if (!weight.is(Kind::number) || std::trunc(weight.as_double()) != weight.as_double())
    return most_weight + 1;
  return static_cast<int64_t>(std::clamp<double>(weight.as_double(), 0, most_weight + 1));
}

Status check_fractional(const Rule& rule, Arena&) {
  const std::span<const Rule> buckets = buckets_of(rule);
  const auto is_bucket = [](const Rule& one) {
    return one.is_list && (one.operands.size() == 1 || one.operands.size() == 2);
  };
  if (buckets.empty() || !std::ranges::all_of(buckets, is_bucket))
    return config_error(R"(expected variants with their weights, as in [["new", 10], ["old", 90]])");
  int64_t total = 0;
  for (const Rule& bucket : buckets) {
    if (bucket.operands.size() == 2 && bucket.operands[1].constant.present())
      total += as_weight(bucket.operands[1].constant);
  }
  if (total <= most_weight) return {};
  return config_error("weights must be whole numbers that add up to at most {}; for 0.5%, write 5 and 995",
                      most_weight);
}

std::optional<std::string_view> hashed_text(const Rule& rule, const Subject& subject) {
  if (!rule.operands[0].is_list) {
    const Value given = rule.operands[0](subject);
    if (!given.is(Kind::null)) return to_text(given, subject.scratch);
  }
  if (!subject.key) return std::nullopt;
  return concatenate(subject.flag, *subject.key, subject.scratch);
}

// The formula is that of flagd 0.15 and later.
Value fractional(const Rule& rule, const Subject& subject) {
  const std::optional<std::string_view> text = hashed_text(rule, subject);
  if (!text) return Value::null();
  const std::span<const Rule> buckets = buckets_of(rule);
  const auto weight_of = [&](const Rule& bucket) {
    return bucket.operands.size() == 1 ? 1 : as_weight(bucket.operands[1](subject));
  };
  int64_t total = 0;
  for (const Rule& bucket : buckets) total += weight_of(bucket);
  if (total > most_weight) return Value::null();
  int64_t place = (murmur3(*text) * total) >> 32;
  for (const Rule& bucket : buckets) {
    place -= weight_of(bucket);
    if (place < 0) return bucket.operands[0](subject);
  }
  return Value::null();
}

std::optional<bool> versions_match(const SemanticVersion& left, std::string_view how,
                                   const SemanticVersion& right) {
  const std::strong_ordering order = left <=> right;
  if (how == "=") return std::is_eq(order);
  if (how == "!=") return std::is_neq(order);
  if (how == "<") return std::is_lt(order);
  if (how == "<=") return std::is_lteq(order);
  if (how == ">") return std::is_gt(order);
  if (how == ">=") return std::is_gteq(order);
  if (how == "^") return left.numbers[0] == right.numbers[0];
  if (how == "~") return left.numbers[0] == right.numbers[0] && left.numbers[1] == right.numbers[1];
  return std::nullopt;
}

Status check_sem_ver(const Rule& rule, Arena& arena) {
  if (rule.operands.size() == 3) {
    const Value how = rule.operands[1].constant;
    if (!how.present() || versions_match({}, to_text(how, arena), {}).has_value()) return {};
  }
  return config_error("expected a version, one of = != < <= > >= ^ ~, and another version");
}

Value sem_ver(const Rule& rule, const Subject& subject) {
  const auto text = [&](size_t index) { return to_text(rule.operands[index](subject), subject.scratch); };
  const auto left = SemanticVersion::parse(text(0));
  const auto right = SemanticVersion::parse(text(2));
  const std::optional<bool> matches = left && right ? versions_match(*left, text(1), *right) : std::nullopt;
  return matches ? Value::boolean(*matches) : Value::null();
}

Status check_two_strings(const Rule& rule, Arena&) {
  return rule.operands.size() == 2 ? Status() : config_error("expected two strings");
}

template <bool AtStart>
Value has_affix(const Rule& rule, const Subject& subject) {
  const Value whole = rule.operands[0](subject);
  const Value affix = rule.operands[1](subject);
  if (!whole.is(Kind::string) || !affix.is(Kind::string)) return Value::null();
  const std::string_view text = whole.text(subject.scratch);
  const std::string_view part = affix.text(subject.scratch);
  return Value::boolean(AtStart ? text.starts_with(part) : text.ends_with(part));
}

constexpr auto operators = std::to_array<Operator>({
    {"fractional", fractional, check_fractional},
    {"sem_ver", sem_ver, check_sem_ver},
    {"starts_with", has_affix<true>, check_two_strings},
    {"ends_with", has_affix<false>, check_two_strings},
});

}  // namespace

std::span<const Operator> flagd_operators() { return operators; }

}  // namespace weir::flags
