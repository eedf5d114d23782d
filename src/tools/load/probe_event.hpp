#pragma once

#include <string>

#include "tools/load/plan.hpp"

namespace weir::tools::load {

/// What makes a probe unlike any real record, and finds it again when its stamps have been dropped.
class ProbeMark {
 public:
  explicit ProbeMark(std::string run);

  /// The probe's `$seq`, far above those of the events.
  uint64_t number() const { return number_; }
  const std::string& key() const { return key_; }

  /// `event`, made with `number()`, with a key and an id that no real record has. A job that wrongly writes
  /// it to production then overwrites nothing.
  Result<Row> put_on(const Row& event, const Send& send, const Plan& plan, Arena& arena) const;

  bool is_on(const Row& row) const;

 private:
  bool is_in(std::string_view text) const;
  Value in_place_of(Value real) const;

  std::string run_;
  uint64_t number_ = 0;
  std::string key_;
  std::vector<std::string> digits_;
};

}  // namespace weir::tools::load
