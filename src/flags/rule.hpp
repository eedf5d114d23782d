#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "base/error.hpp"
#include "record/value.hpp"

namespace weir::flags {

/// Whom a rule is asked about.
struct Subject {
  Value data;                           ///< What `var` reads.
  std::optional<std::string_view> key;  ///< `targetingKey`.
  std::string_view flag;                ///< `$flagd.flagKey`.
  Arena& scratch;
  bool is_element = false;  ///< Inside `map` and its kin, where `var` sees nothing but `data`.
};

/// A compiled JsonLogic rule. Any number of threads may use one at once. As JsonLogic has it, data of the
/// wrong type gives null or false and never an error; only a full scratch arena throws `LimitExceeded`.
struct Rule {
  using Function = Value (*)(const Rule&, const Subject&);

  /// `logic` and `arena` must outlive the rule.
  static Result<Rule> compile(Value logic, Arena& arena);

  Value operator()(const Subject& subject) const {
    return constant.present() ? constant : function(*this, subject);
  }
  /// Null if there are not that many.
  Value operand(size_t index, const Subject& subject) const {
    return index < operands.size() ? operands[index](subject) : Value::null();
  }

  Value constant;  ///< Absent if it depends on the subject.
  Function function = nullptr;
  std::vector<Rule> operands;
  bool is_list = false;
  std::unordered_set<std::string_view> strings;  ///< Those of a constant list.
};

struct Operator {
  std::string_view name;
  Rule::Function function;
  /// Refuses operands that can never work.
  Status (*check)(const Rule&, Arena&) = nullptr;
};

std::span<const Operator> json_logic_operators();
std::span<const Operator> flagd_operators();

}  // namespace weir::flags
