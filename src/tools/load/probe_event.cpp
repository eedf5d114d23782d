#include "tools/load/probe_event.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "record/edit.hpp"
#include "record/json_text.hpp"
#include "record/keep.hpp"

namespace weir::tools::load {
namespace {

// Real ids can be near the probe's number only if they are large, and then their type has room for this.
constexpr int64_t large_id = 1'000'000'000;
constexpr int64_t beyond_large_ids = 9'000'000'000'000'000;

bool has_number(std::string_view text, std::string_view digits) {
  const auto is_digit = [&](size_t at) { return at < text.size() && text[at] >= '0' && text[at] <= '9'; };
  for (size_t at = text.find(digits); at != std::string_view::npos; at = text.find(digits, at + 1)) {
    if (!is_digit(at - 1) && !is_digit(at + digits.size())) return true;
  }
  return false;
}

bool is_named_id(std::string_view name) { return name == "id" || name == "_id" || name == "key"; }

bool is_named_like_an_id(std::string_view name) {
  return std::ranges::any_of(std::array{"_id", "Id", "ID", "_key", "Key", "sku", "uuid"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

// The values by which the event is stored or found.
std::vector<std::string> identifying_values(const Row& event, const Send& send, const Plan& plan) {
  std::vector<std::string> values;
  if (event.envelope->key) values.emplace_back(*event.envelope->key);
  std::vector expressions{&send.to.spec->key};
  for (const Watch& watch : plan.watches) expressions.append_range(std::array{&watch.match_sent, &watch.key});
  for (const config::Expression* expression : expressions) {
    const auto text = *expression ? expression->text(event, config::fresh_scratch()) : std::nullopt;
    if (text && *text) values.emplace_back(text->value_or(""));
  }
  return values;
}

}  // namespace

// It fits 32 bits, and has no small factor, so that a job which samples every tenth event keeps it.
ProbeMark::ProbeMark(std::string run) : run_(std::move(run)), key_("weir-probe-" + run_) {
  std::random_device random;
  while (std::gcd(number_, 2 * 3 * 5 * 7) != 1)
    number_ = std::uniform_int_distribution<uint64_t>(2'000'000'000, 2'140'000'000)(random);
  digits_ = {std::to_string(number_), std::to_string(beyond_large_ids + number_)};
}

Value ProbeMark::in_place_of(Value real) const {
  if (real.is(Kind::string)) return Value::string(key_);
  return Value::integer(static_cast<int64_t>(number_) + (real.as_double() < large_id ? 0 : beyond_large_ids));
}

Result<Row> ProbeMark::put_on(const Row& event, const Send& send, const Plan& plan, Arena& arena) const {
  Row probe = event;
  Envelope& envelope = *arena.make(*event.envelope);
  probe.envelope = &envelope;
  if (!is_in(envelope.key.value_or(""))) envelope.key = key_;
  if (send.probe) {
    const Result<Value> body = send.probe.single(event, config::fresh_scratch());
    if (!body) return send.to.spec->url.node.error("`probe` fails: {}", body.error().message);
    probe.body = make_constant(*body, arena);
    return probe;
  }
  if (!event.body.is(Kind::object)) return probe;

  const std::vector<std::string> identifying = identifying_values(event, send, plan);
  const auto replace = [&](FunctionRef<bool(std::string_view, const std::string&)> is_id) {
    bool found = false;
    for (const Member& member : event.body.members(arena)) {
      if (!member.value.is(Kind::string) && !member.value.is(Kind::number)) continue;
      const std::string text = text_or_json(member.value, arena);
      if (!is_id(member.name(), text)) continue;
      found = true;
      if (!is_in(text)) probe.body = with_member(probe.body, member.key, in_place_of(member.value), arena);
    }
    return found;
  };
  const bool has_an_id = replace([&](std::string_view name, const std::string& text) {
    return is_named_id(name) || std::ranges::contains(identifying, text);
  });
  if (!has_an_id)
    replace([](std::string_view name, const std::string&) { return is_named_like_an_id(name); });
  probe.body = make_constant(probe.body, arena);
  return probe;
}

bool ProbeMark::is_in(std::string_view text) const {
  return text.contains(key_) ||
         std::ranges::any_of(digits_, [&](const std::string& digits) { return has_number(text, digits); });
}

bool ProbeMark::is_on(const Row& row) const {
  if (test_run_of(*row.envelope) == run_ || is_in(row.envelope->key.value_or(""))) return true;
  if (!row.record->bytes.empty()) return is_in(row.record->bytes);
  thread_local Buffer json;
  json.clear();
  write_raw(row.body, json, config::fresh_scratch());
  return is_in(json.view());
}

}  // namespace weir::tools::load
