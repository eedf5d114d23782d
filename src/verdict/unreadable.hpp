#pragma once

#include <mutex>

#include "record/batch.hpp"
#include "verdict/report.hpp"

namespace weir::verdict {

/// The records that a comparison could not read. They were not compared, so it cannot pass. Any thread may
/// add.
class Unreadable {
 public:
  void add(std::span<const Refusal> refusals);
  void add_to(Report& report) const;

  uint64_t count = 0;
  std::vector<std::string> first;  ///< A few, each with its place and reason.

 private:
  std::mutex mutex_;
};

}  // namespace weir::verdict
