#pragma once

#include <arrow/type_fwd.h>

#include "formats/parquet/parquet.hpp"

namespace weir::formats {

/// What a message's attachment points to.
struct Columns {
  std::shared_ptr<arrow::RecordBatch> batch;
  size_t bytes = 0;
};

/// Gathers batches, whose types may differ, into row groups of one schema. If a late batch needs a wider
/// schema than the file has, the file is written again.
std::unique_ptr<FileWriter> parquet_writer(ByteSink& out, std::optional<Compression> compression,
                                           arrow::FieldVector fields);

}  // namespace weir::formats
