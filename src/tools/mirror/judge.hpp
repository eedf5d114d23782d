#pragma once

#include "pipeline/handling.hpp"
#include "tools/mirror/excuses.hpp"
#include "tools/mirror/turn_result.hpp"

namespace weir::tools::mirror {

/// An event as one replay got it, and what came of it.
struct Trial {
  Value input;
  const pipeline::Handling& handling;
};

/// Compares the sides over the events of one turn.
class Judge {
 public:
  /// The values in its findings live in `arena`.
  Judge(std::span<const compare::Rule> rules, Arena& arena);

  /// `repeat` is the primary's second pass, if there was one. The finding is still without its names.
  std::optional<Finding> judge(const std::string& type, Trial primary, std::optional<Trial> repeat,
                               Trial candidate);

  /// Gives `result` the counts.
  void finish(TurnResult& result);

 private:
  using Differences = std::vector<compare::Difference>;
  using Outputs = std::vector<const pipeline::Handling::Output*>;

  void excuse_between(Trial expected, Trial actual);
  Differences differences(compare::Differ& differ, const pipeline::Handling& expected,
                          const pipeline::Handling& actual, const Outputs& actual_outputs);
  void compare_errors(compare::Differ& differ, const pipeline::Handling& expected,
                      const pipeline::Handling& actual, Differences& found);
  void compare_outputs(compare::Differ& differ, const Outputs& expected, const Outputs& actual,
                       Differences& found);
  void compare_parts(compare::Differ& differ, const pipeline::Handling::Output& expected,
                     const pipeline::Handling::Output& actual, Differences& found);
  Outputs without_duplicates(const pipeline::Handling& primary, const pipeline::Handling& candidate,
                             const Differences& noise);
  void remove_noise(const std::string& type, const Differences& noise, Differences& found);
  Value parsed(const std::string& json);

  Arena& arena_;
  compare::Differ differ_;
  compare::Differ trial_differ_;  // what it suppresses is not counted
  Amendments amendments_;
  bool as_errors_ = false;
  std::vector<std::pair<const std::string*, Value>> parsed_;  // of the present event
  Variations variations_;
};

}  // namespace weir::tools::mirror
