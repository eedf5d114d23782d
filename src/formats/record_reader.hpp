#pragma once

#include <string>

#include "formats/byte_stream.hpp"
#include "record/batch.hpp"

namespace weir::formats {

/// Between two records of a text.
struct Place {
  uint64_t offset = 0;
  int64_t line = 1;
};

struct Input {
  std::unique_ptr<ByteStream> bytes;
  std::string name;  ///< The records' origin.
  Place resume;      ///< Where an earlier reader stopped; only for the formats that can be followed.
};

/// Cuts one file into batches. It does as little as it can, and leaves the rest to `Batch::decode`.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  /// Fills an empty batch, or returns false at the end. If the input may grow, ask again later.
  virtual Result<bool> next(Batch& batch) = 0;

  /// Where the next batch begins.
  virtual Place place() const { return {}; }
};

}  // namespace weir::formats
