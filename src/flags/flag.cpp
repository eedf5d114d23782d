#include "flags/flag.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.hpp"
#include "flags/coercion.hpp"
#include "record/edit.hpp"
#include "record/keep.hpp"

namespace weir::flags {
namespace {

constexpr size_t longest_name = 200;

// Replaces each `$ref` in a rule with the evaluator that it names.
class Inliner {
 public:
  Inliner(Value evaluators, Arena& arena) : evaluators_(evaluators), arena_(arena) {}

  Result<Value> expand(Value logic, size_t depth = 0) {
    if (depth > deepest)
      return config_error("it nests over {} deep, or a $ref leads back to itself", deepest);
    if (++values_ > most_values) return config_error("it has over {}", counted(most_values, "value"));
    if (logic.is(Kind::array)) {
      ArrayBuilder list(arena_);
      for (const Value element : logic.elements(arena_)) list.add(WEIR_TRY(expand(element, depth + 1)));
      return list.finish();
    }
    if (!logic.is(Kind::object)) return logic;
    if (const Value reference = logic.get("$ref", arena_); reference.present())
      return expand(WEIR_TRY(evaluator(to_text(reference, arena_))), depth + 1);
    ObjectBuilder object(arena_);
    for (const Member& member : logic.members(arena_))
      object.set(member.key, WEIR_TRY(expand(member.value, depth + 1)));
    return object.finish();
  }

 private:
  static constexpr size_t deepest = 100;
  static constexpr size_t most_values = 1'000'000;

  Result<Value> evaluator(std::string_view name) {
    const Value found = evaluators_.is(Kind::object) ? evaluators_.get(name, arena_) : Value();
    if (!found.present()) return config_error("$evaluators has no \"{}\"", name);
    return found;
  }

  Value evaluators_;
  Arena& arena_;
  size_t values_ = 0;
};

Status check_name(std::string_view name) {
  if (name.starts_with(kill_switch_prefix))
    return config_error("names that start with {} are the kill switches of test runs", kill_switch_prefix);
  if (name.empty() || name.size() > longest_name || !is_utf8(name) || printable(name) != name)
    return config_error("a name must be from 1 to {} bytes of printable UTF-8", longest_name);
  return {};
}

// flagd allows members of any name, so only what looks like a slip is refused.
Status check_members(Value definition, Arena& arena) {
  if (!definition.is(Kind::object)) return config_error(R"(expected an object with "variants")");
  const std::vector<std::string> known{"state", "variants", "defaultVariant", "targeting"};
  for (const Member& member : definition.members(arena)) {
    if (std::ranges::contains(known, member.name())) continue;
    const std::string hint = suggestion(member.name(), known);
    if (!hint.empty()) return config_error("unknown member \"{}\"{}", member.name(), hint);
  }
  return {};
}

Status read_variants(Flag& flag, Arena& arena) {
  const Value variants = flag.definition.get("variants", arena);
  if (!variants.is(Kind::object) || variants.size(arena) == 0)
    return config_error(R"("variants" must map names to values, as in {{"on": true, "off": false}})");
  for (const Member& member : variants.members(arena))
    flag.variants.emplace_back(member.name(), member.value);

  const Value named = flag.definition.get("defaultVariant", arena);
  if (named.kind() <= Kind::null) return {};
  const Variant* found = flag.find_variant(to_text(named, arena));
  if (found == nullptr)
    return config_error("the default \"{}\" is not one of its variants", to_text(named, arena));
  flag.default_variant = found - flag.variants.data();
  return {};
}

Result<Flag> compile(std::string_view name, Value definition, Value evaluators, Arena& arena) {
  WEIR_TRY(check_name(name));
  Arena scratch;
  WEIR_TRY(check_members(definition, scratch));
  if (const Value logic = definition.get("targeting", scratch); logic.present()) {
    const Result<Value> expanded = Inliner(evaluators, scratch).expand(logic);
    if (!expanded) return within("targeting", expanded.error());
    definition = with_member(definition, Value::string("targeting"), *expanded, scratch);
  }
  Flag flag{.name = arena.copy(name), .definition = make_constant(definition, arena)};

  const std::string_view state = to_text(flag.definition.get("state", arena), arena);
  if (!state.empty() && state != "ENABLED" && state != "DISABLED")
    return config_error(R"("state" must be ENABLED or DISABLED, not "{}")", state);
  flag.enabled = state != "DISABLED";
  WEIR_TRY(read_variants(flag, arena));

  const Value logic = flag.definition.get("targeting", arena);
  if (logic.kind() <= Kind::null || (logic.is(Kind::object) && logic.size(arena) == 0)) return flag;
  Result<Rule> rule = Rule::compile(logic, arena);
  if (!rule) return within("targeting", rule.error());
  flag.targeting = std::move(*rule);
  return flag;
}

[[gnu::cold]] Evaluation no_such_variant(std::string_view name, Arena& scratch) {
  return {nullptr, Reason::error,
          scratch.copy(fmt::format("its targeting gave \"{}\", which is not one of its variants",
                                   abbreviate(name, 80)))};
}

}  // namespace

std::string_view name_of(Reason reason) {
  constexpr std::array names{"STATIC", "TARGETING_MATCH", "DEFAULT", "DISABLED", "ERROR"};
  return names.at(std::to_underlying(reason));
}

const Variant* Flag::find_variant(std::string_view variant) const {
  for (const Variant& candidate : variants) {
    if (same_bytes(candidate.name, variant)) return &candidate;
  }
  return nullptr;
}

Evaluation Flag::evaluate(std::optional<std::string_view> key, Value context, Arena& scratch) const {
  if (!enabled) return {nullptr, Reason::disabled};
  const Variant* fallback = default_variant ? &variants[*default_variant] : nullptr;
  if (!targeting) return {fallback, fallback != nullptr ? Reason::unconditional : Reason::default_variant};
  try {
    const Value result = (*targeting)({context, key, name, scratch});
    if (result.is(Kind::null)) return {fallback, Reason::default_variant};
    const std::string_view chosen = to_text(result, scratch);
    const Variant* variant = find_variant(chosen);
    return variant != nullptr ? Evaluation{variant, Reason::targeting_match}
                              : no_such_variant(chosen, scratch);
  } catch (const LimitExceeded&) {
    return {nullptr, Reason::error, "its targeting needs too much memory"};
  }
}

Status FlagSet::add(std::string_view name, Value definition, Value evaluators) {
  Result<Flag> flag = compile(name, definition, evaluators, arena_);
  if (!flag) return within(fmt::format("flag \"{}\"", abbreviate(name, longest_name)), flag.error());
  const std::string_view kept_name = flag->name;
  flags_.insert_or_assign(kept_name, std::move(*flag));
  return {};
}

const Flag* FlagSet::find(std::string_view name) const {
  const auto found = flags_.find(name);
  return found == flags_.end() ? nullptr : &found->second;
}

Result<const Flag*> FlagSet::require(std::string_view name, std::string_view place) const {
  if (const Flag* flag = find(name)) return flag;
  const std::vector<std::string> known(std::views::keys(flags_).begin(), std::views::keys(flags_).end());
  return fatal("there is no flag \"{}\" in {}{}", name, place, suggestion(name, known));
}

std::optional<std::string_view> targeting_key_of(Value context, Arena& scratch) {
  const Value key = context.get("targetingKey", scratch);
  if (key.form() == Value::Form::number_text) return key.raw();
  return key.kind() <= Kind::null ? std::nullopt : std::optional(to_text(key, scratch));
}

}  // namespace weir::flags
