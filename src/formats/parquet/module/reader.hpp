#pragma once

#include <arrow/type_fwd.h>

#include "formats/record_reader.hpp"

namespace weir::formats {

/// With fewer, handing columns to other threads costs more than it saves.
inline constexpr int64_t rows_worth_threads = 20'000;

/// Reads a Parquet file some megabytes at a time, decoding its columns on all cores.
class ColumnReader {
 public:
  /// `bytes` can seek.
  static Result<std::unique_ptr<ColumnReader>> open(std::shared_ptr<ByteStream> bytes);

  virtual ~ColumnReader() = default;
  /// Null at the end.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> next() = 0;
};

Result<std::unique_ptr<RecordReader>> read_parquet_rows(Input input);

}  // namespace weir::formats
