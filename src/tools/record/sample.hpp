#pragma once

#include <string>
#include <vector>

#include "pipeline/reservoir.hpp"
#include "tools/record/job.hpp"

namespace weir::tools::record {

/// A uniform sample of production's records, masked, as entries of a recording. One thread at a time.
class Sample {
 public:
  explicit Sample(const Job& job);

  void offer(Batch& batch);

  /// As JSON, in the order in which they were read. This ends the sample.
  std::vector<std::string> take();
  uint64_t seen() const { return reservoir_.seen(); }
  /// Records that could not be read or masked, and so were left out.
  uint64_t rejected() const { return rejected_; }

 private:
  Status offer(const Row& row);
  Result<std::string> entry_for(const Row& masked) const;
  bool keeps(std::string_view name) const;
  Value without_credentials(Value request, Arena& arena) const;
  void reject(const Row& row, std::string_view reason);

  const Job& job_;
  pipeline::Reservoir reservoir_;
  std::vector<std::pair<uint64_t, std::string>> entries_;  // each with its place in the stream
  uint64_t rejected_ = 0;
};

}  // namespace weir::tools::record
