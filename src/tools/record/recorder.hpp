#pragma once

#include <functional>
#include <stop_token>

#include "tools/record/job.hpp"

namespace weir::tools::record {

struct Counts {
  uint64_t seen = 0;
  uint64_t kept = 0;
  uint64_t rejected = 0;
};

/// Takes the job's sample, or with `every` one after the other, and calls `on_sample` once each is written.
/// `stop` ends the reading; what has been sampled from an endless source by then is still written.
Status record(const Job& job, const std::stop_token& stop,
              const std::function<void(const Counts&)>& on_sample);

}  // namespace weir::tools::record
