#include "flags/changes.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "flags/coercion.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::flags {
namespace {

Failure too_intricate(std::string_view why) {
  return config_error("its targeting {}; give the whole flag with --definition", why);
}

// A definition, taken apart so that it can be changed.
class Draft {
 public:
  Status read(std::string_view json) {
    definition_ =
        WEIR_TRY(parse_json(json.empty() ? R"({"state": "ENABLED", "variants": {}})" : json, arena_));
    if (!definition_.is(Kind::object) || !variants().is(Kind::object))
      return too_intricate("has no variants to choose from");
    otherwise_ = definition_.get("targeting", arena_);
    if (otherwise_.is(Kind::object) && otherwise_.size(arena_) == 0) otherwise_ = {};
    conditions_.assign_range(operands_of("if", otherwise_));
    if (conditions_.empty()) return {};
    otherwise_ = conditions_.size() % 2 == 0 ? Value() : conditions_.back();
    conditions_.resize(conditions_.size() / 2 * 2);
    return {};
  }

  std::string write() {
    Value targeting = otherwise_;
    if (!conditions_.empty()) {
      if (otherwise_.present()) conditions_.push_back(otherwise_);
      targeting = rule("if", conditions_);
    }
    return to_json(targeting.present() ? with_member(definition_, text("targeting"), targeting, arena_)
                                       : without_member(definition_, "targeting", arena_));
  }

  void set(std::string_view member, Value value) {
    definition_ = with_member(definition_, text(member), value, arena_);
  }

  Status add_variant(std::string_view spelling, bool as_switch) {
    const std::string_view name = trim(spelling.substr(0, spelling.find('=')));
    if (name.empty()) return config_error("a variant needs a name");
    Value value = variants().get(name, arena_);
    if (spelling.contains('=')) {
      const std::string_view json = spelling.substr(spelling.find('=') + 1);
      value = parse_json(json, arena_).value_or(text(json));
    }
    if (!value.present()) value = as_switch ? Value::boolean(name == "on") : text(name);
    set("variants", with_member(variants(), text(name), value, arena_));
    return {};
  }

  std::vector<std::string> variant_names() {
    std::vector<std::string> names;
    for (const Member& member : variants().members(arena_)) names.emplace_back(member.name());
    return names;
  }

  bool is_disabled() { return to_text(definition_.get("state", arena_), arena_) == "DISABLED"; }
  std::string_view default_variant() { return to_text(definition_.get("defaultVariant", arena_), arena_); }

  // The keys that had the old default get the new one.
  void set_default(std::string_view variant) {
    const std::string_view old = default_variant();
    set("defaultVariant", text(variant));
    if (old == variant) return;
    if (otherwise_.is(Kind::string) && otherwise_.text(arena_) == old) otherwise_ = {};
    std::vector<Value> operands(std::from_range, operands_of("fractional", otherwise_));
    if (operands.empty()) return;
    for (Value& operand : operands) {
      if (variant_in(operand) == old) operand = with_element(operand, 0, text(variant), arena_);
    }
    const bool all_default = std::ranges::all_of(
        operands, [&](Value operand) { return !operand.is(Kind::array) || variant_in(operand) == variant; });
    otherwise_ = all_default ? Value() : rule("fractional", operands);
  }

  // Both buckets keep their places, so the border between them is all that moves, and keys cross it one way.
  Status set_percent(std::string_view variant, double percent) {
    std::vector<Value> operands = WEIR_TRY(split_of(variant));
    const int64_t hundredths = std::llround(percent * 100);
    const int64_t unit = hundredths % 100 == 0 ? 100 : 1;
    for (Value& bucket : std::span(operands).last(2)) {
      const int64_t weight = variant_in(bucket) == variant ? hundredths : 10'000 - hundredths;
      bucket = list({bucket.element(0, arena_), Value::integer(weight / unit)});
    }
    otherwise_ = rule("fractional", operands);
    return {};
  }

  Result<double> percent(std::string_view variant, std::string_view other) {
    const std::vector<Value> operands = WEIR_TRY(split_of(variant));
    double own = 0;
    double total = 0;
    for (const Value bucket : std::span(operands).last(2)) {
      const double weight = bucket.size(arena_) > 1 ? to_number(bucket.element(1, arena_), arena_) : 1;
      total += weight;
      const std::string_view name = variant_in(bucket).value_or("");
      if (name == variant) own = weight;
      if (name != variant && name != other && !name.empty())
        return config_error(R"(the rest of its keys get "{}", and not "{}")", name, other);
    }
    return total > 0 ? 100 * own / total : 0;
  }

  // Returns those that were named.
  std::set<std::string_view> remove_keys(const std::set<std::string_view>& keys) {
    std::set<std::string_view> found;
    for (size_t i = conditions_.size(); i > 0; i -= 2) {
      std::vector<Value> named = named_keys(conditions_[i - 2]);
      const size_t removed = std::erase_if(named, [&](Value key) {
        const std::string_view name = to_text(key, arena_);
        if (keys.contains(name)) found.insert(name);
        return keys.contains(name);
      });
      if (removed == 0) continue;
      conditions_[i - 2] = naming(named);
      const auto end = conditions_.begin() + static_cast<ptrdiff_t>(i);
      if (named.empty()) conditions_.erase(end - 2, end);
    }
    return found;
  }

  void add_keys(std::string_view variant, const std::set<std::string_view>& keys) {
    remove_keys(keys);
    size_t i = 0;
    const auto names_keys = [&] { return i < conditions_.size() && !named_keys(conditions_[i]).empty(); };
    while (names_keys() && to_text(conditions_[i + 1], arena_) != variant) i += 2;
    if (!names_keys())
      conditions_.insert(conditions_.begin() + static_cast<ptrdiff_t>(i), {Value(), text(variant)});
    std::vector<Value> named = named_keys(conditions_[i]);
    for (const std::string_view key : keys) named.push_back(text(key));
    conditions_[i] = naming(named);
  }

 private:
  Value variants() { return definition_.get("variants", arena_); }
  Value text(std::string_view content) { return Value::string(arena_.copy(content)); }
  Value list(const std::vector<Value>& elements) { return Value::array(arena_.copy(std::span(elements))); }
  Value rule(std::string_view name, Value operands) {
    return Value::object({arena_.make(Member{text(name), operands}), 1});
  }
  Value rule(std::string_view name, const std::vector<Value>& operands) { return rule(name, list(operands)); }
  Value naming(const std::vector<Value>& keys) {
    return rule("in", list({rule("var", text("targetingKey")), list(keys)}));
  }

  std::span<const Value> operands_of(std::string_view name, Value logic) {
    const Value operands = logic.is(Kind::object) ? logic.get(name, arena_) : Value();
    return operands.is(Kind::array) ? operands.elements(arena_) : std::span<const Value>();
  }

  std::vector<Value> named_keys(Value condition) {
    const auto operands = operands_of("in", condition);
    if (operands.size() != 2 || to_json(operands[0]) != R"({"var":"targetingKey"})") return {};
    if (!operands[1].is(Kind::array)) return {};
    return {std::from_range, operands[1].elements(arena_)};
  }

  std::optional<std::string_view> variant_in(Value bucket) {
    if (!bucket.is(Kind::array) || bucket.size(arena_) == 0) return std::nullopt;
    return to_text(bucket.element(0, arena_), arena_);
  }

  // The operands of a `fractional` that ends in two buckets, exactly one of which is `variant`'s.
  Result<std::vector<Value>> split_of(std::string_view variant) {
    if (otherwise_.kind() <= Kind::string) {
      const std::string_view rest =
          otherwise_.kind() <= Kind::null ? default_variant() : to_text(otherwise_, arena_);
      if (rest == variant)
        return config_error(
            "\"{}\" is the default, and gets the rest; give the percentage to another variant", variant);
      const Value others = rest.empty() ? Value::null() : text(rest);
      return std::vector{list({text(variant), Value::integer(0)}), list({others, Value::integer(100)})};
    }
    std::vector<Value> operands(std::from_range, operands_of("fractional", otherwise_));
    const auto is_bucket = [&](Value operand) { return variant_in(operand).has_value(); };
    const auto is_own = [&](Value operand) { return variant_in(operand) == variant; };
    if (std::ranges::count_if(operands, is_bucket) != 2 || std::ranges::count_if(operands, is_own) != 1 ||
        !std::ranges::all_of(std::span(operands).last(2), is_bucket)) {
      return too_intricate(
          fmt::format("does not end in a split between \"{}\" and one other variant", variant));
    }
    return operands;
  }

  Arena arena_;
  Value definition_;
  std::vector<Value> conditions_;  // each followed by its result
  Value otherwise_;
};

// A new flag that names none is a switch.
std::vector<std::string> first_variants(const Change& change) {
  if (!change.variants.empty()) return change.variants;
  std::vector<std::string> names{change.default_variant.empty() ? "off" : change.default_variant};
  if (!change.variant.empty()) names.push_back(change.variant);
  if (names[0] == "on" || (names[0] == "off" && change.variant.empty()))
    names.insert(names.end(), {"on", "off"});
  return names;
}

Status add_variants(Draft& draft, const std::vector<std::string>& spellings) {
  const auto is_state = [](const std::string& name) { return name == "on" || name == "off"; };
  const bool as_switch =
      std::ranges::all_of(spellings, is_state) && std::ranges::all_of(draft.variant_names(), is_state);
  for (const std::string& spelling : spellings) WEIR_TRY(draft.add_variant(spelling, as_switch));
  return {};
}

Status check_known(Draft& draft, const std::string& variant) {
  const std::vector<std::string> known = draft.variant_names();
  if (variant.empty() || std::ranges::contains(known, variant)) return {};
  return config_error("it has no variant \"{}\", only {}; add one with --variants", variant,
                      join(known, ", "));
}

Result<std::string> chosen_variant(Draft& draft, const std::string& given) {
  if (!given.empty()) return given;
  std::vector<std::string> others = draft.variant_names();
  std::erase(others, draft.default_variant());
  if (others.size() == 1) return others.front();
  return config_error("say with --variant which variant the percentage or the keys are for");
}

}  // namespace

Result<std::string> Change::apply_to(std::string_view definition) const {
  Draft draft;
  WEIR_TRY(draft.read(definition));
  WEIR_TRY(add_variants(draft, definition.empty() ? first_variants(*this) : variants));
  WEIR_TRY(check_known(draft, default_variant));
  WEIR_TRY(check_known(draft, variant));
  if (enabled) draft.set("state", Value::string(*enabled ? "ENABLED" : "DISABLED"));
  if (!default_variant.empty()) {
    draft.set_default(default_variant);
  } else if (definition.empty()) {
    const std::vector<std::string> names = draft.variant_names();
    draft.set_default(std::ranges::contains(names, "off") ? "off" : names.front());
  }
  const auto removed = draft.remove_keys({removed_keys.begin(), removed_keys.end()});
  for (const std::string& key : removed_keys) {
    if (!removed.contains(key)) return config_error("it does not name the key \"{}\"", key);
  }
  if (!percent && added_keys.empty()) return draft.write();
  const std::string chosen = WEIR_TRY(chosen_variant(draft, variant));
  if (percent) WEIR_TRY(draft.set_percent(chosen, *percent));
  if (!added_keys.empty()) draft.add_keys(chosen, {added_keys.begin(), added_keys.end()});
  return draft.write();
}

Status check_percent(double percent) {
  if (percent >= 0 && percent <= 100 && std::abs((percent * 100) - std::round(percent * 100)) < 1e-6)
    return {};
  return config_error("a percentage is a number from 0 to 100, with at most two decimals");
}

Result<double> percent_of(std::string_view definition, const std::string& variant, std::string_view other) {
  Draft draft;
  WEIR_TRY(draft.read(definition));
  WEIR_TRY(check_known(draft, variant));
  if (draft.is_disabled()) return config_error("it is disabled; see `weir flag set` with --enable");
  return draft.percent(variant, other);
}

Revision restore(const History& history, int64_t version, std::string_view reason) {
  Revision restored = history.at(version - 1);
  restored.reason = fmt::format("back to version {}: {}", version, reason);
  return restored;
}

Result<Revision> rollback(const History& history, std::string_view reason) {
  if (history.empty() || history.back().previous == 0)
    return fatal("it has no earlier version; to turn it off, use `weir flag set` with --disable");
  return restore(history, history.back().previous, reason);
}

}  // namespace weir::flags
