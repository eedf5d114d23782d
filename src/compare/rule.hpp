#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compare/path.hpp"
#include "config/expression.hpp"

namespace weir::compare {

/// What may differ at one path. `ignore` and `tolerance` also hold for everything inside it.
struct Rule {
  std::string path;
  bool ignore = false;
  std::string tolerance;
  bool unordered = false;
  config::Expression key;

  PathPattern pattern;
  double allowance = 0;
  bool relative = false;

  void declare(config::Options& options);
  /// Call it with the options set.
  Status prepare();

  /// Whether two numbers are within the tolerance.
  bool tolerates(Value expected, Value actual) const;
  /// "ignore", "tolerance 1%".
  std::string action() const;
};

using Rules = std::vector<Rule>;

/// The first rule by which two values that differ count as equal, or null.
const Rule* excusing_rule(std::span<const Rule> rules, const Path& path, Value expected, Value actual);

}  // namespace weir::compare

template <>
struct weir::config::OptionType<weir::compare::Rule> {
  static Shape shape();
  static Status parse(const Node& node, Scope& scope, compare::Rule& target);
};
