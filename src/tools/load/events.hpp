#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/services.hpp"
#include "tools/load/plan.hpp"

namespace weir::tools::load {

/// Makes the events of one send, seed or read. An event follows from its number alone, so any thread or
/// generator can make any of them.
class Events {
 public:
  /// Reads the sample into memory, and tries the expressions on it.
  static Result<Events> load(const Traffic& traffic, const std::string& run,
                             const pipeline::Services& services);

  /// The same, with `event` as every event. Its memory must outlive the result.
  Events only(const Row& event) const;

  /// Event `index` of the sample, numbered `sequence`, which is also its record's position. It has `stamps`
  /// after its own headers, and lives in `batch`.
  Result<Row> make(uint64_t index, uint64_t sequence, std::span<const Header> stamps, Batch& batch) const;

  size_t sample_size() const { return sample_->rows.size(); }
  /// The mean size of the first events as JSON lines.
  double bytes_each() const { return bytes_each_; }

 private:
  struct Sample {
    std::vector<Batch> memory;
    std::vector<Row> rows;
  };

  Status read_sample(const Observed& source, const pipeline::Services& services);
  Status measure();
  Value variables_of(const Envelope& recorded, uint64_t sequence, Arena& arena) const;
  Status transform(Row& row, Envelope& envelope, Arena& arena) const;

  const Traffic* traffic_ = nullptr;
  std::string_view run_;
  std::shared_ptr<Sample> sample_ = std::make_shared<Sample>();
  bool transforms_ = true;
  double bytes_each_ = 1;
};

/// The number of an event that `Events` made.
inline uint64_t sequence_of(const Row& event) { return event.record->position; }

}  // namespace weir::tools::load
