#include "flags/rule.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/edit.hpp"

namespace weir::flags {
namespace {

Value list_of_operands(const Rule& rule, const Subject& subject) {
  ArrayBuilder list(subject.scratch, rule.operands.size() + 1);
  for (const Rule& operand : rule.operands) list.add(operand(subject));
  return list.finish();
}

Result<Operator> find_operator(std::string_view name) {
  std::vector<std::string> known;
  for (const auto operators : {json_logic_operators(), flagd_operators()}) {
    for (const Operator& candidate : operators) {
      if (candidate.name == name) return candidate;
      known.emplace_back(candidate.name);
    }
  }
  return config_error("unknown operator \"{}\"{}", name, suggestion(name, known));
}

Result<std::vector<Rule>> compile_each(std::span<const Value> list, Arena& arena) {
  std::vector<Rule> rules;
  rules.reserve(list.size());
  for (const Value logic : list) rules.push_back(WEIR_TRY(Rule::compile(logic, arena)));
  return rules;
}

Result<Rule> compile_list(Value list, Arena& arena) {
  Rule rule{.function = list_of_operands, .is_list = true};
  rule.operands = WEIR_TRY(compile_each(list.elements(arena), arena));
  if (!std::ranges::all_of(rule.operands, &Value::present, &Rule::constant)) return rule;
  rule.constant = list_of_operands(rule, {.scratch = arena});
  for (const Rule& operand : rule.operands) {
    if (operand.constant.is(Kind::string)) rule.strings.insert(operand.constant.raw());
  }
  return rule;
}

}  // namespace

Result<Rule> Rule::compile(Value logic, Arena& arena) {
  if (logic.is(Kind::array)) return compile_list(logic, arena);
  if (logic.is(Kind::string)) return Rule{Value::string(logic.text(arena))};
  if (!logic.is(Kind::object) || logic.size(arena) == 0) return Rule{logic.parsed_number()};
  const std::span<const Member> members = logic.members(arena);
  if (members.size() > 1) {
    return config_error(R"(a rule has one operator, but one has both "{}" and "{}"; join them with "and")",
                        members[0].name(), members[1].name());
  }
  const Operator found = WEIR_TRY(find_operator(members[0].name()));
  const Value& operands = members[0].value;
  Rule rule{.function = found.function};
  rule.operands = WEIR_TRY(
      compile_each(operands.is(Kind::array) ? operands.elements(arena) : std::span(&operands, 1), arena));
  if (found.check == nullptr) return rule;
  if (const Status checked = found.check(rule, arena); !checked) return within(found.name, checked.error());
  return rule;
}

}  // namespace weir::flags
