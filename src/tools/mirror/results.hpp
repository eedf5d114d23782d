#pragma once

#include <set>

#include "tools/mirror/plan.hpp"
#include "tools/mirror/turn_result.hpp"

namespace weir::tools::mirror {

/// What the turns of a job that are done add up to. What is noise is known only from all of them, so they are
/// read twice.
class Results {
 public:
  static Result<Results> of(state::Store& store, const std::string& run);

  Status add_to(verdict::Report& report, const Plan& plan) const;
  /// Gives `take` the line of each event that differed.
  Status for_each_differing(FunctionRef<Status(std::string_view line)> take) const;

 private:
  using Visit = FunctionRef<Status(TurnResult& result, std::string_view lines)>;

  Results(state::Store& store, std::string run) : store_(store), run_(std::move(run)) {}

  Status for_each_turn(Visit visit) const;
  void learn(const TurnResult& result);
  void decide_noise();
  /// Takes out what is noise, and says whether anything is left.
  bool settle(Finding& finding) const;
  void add_noise_to(verdict::Report& report) const;

  state::Store& store_;
  std::string run_;
  uint64_t effective_ = 0;
  std::map<std::string, uint64_t> types_;
  Variations variations_;
  std::set<Variations::key_type>
      by_chance_;  // where the candidate differs no more than the primary's passes do
  std::set<uint64_t> late_;
};

}  // namespace weir::tools::mirror
