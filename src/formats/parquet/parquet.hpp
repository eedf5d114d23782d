#pragma once

#include <optional>

#include "formats/column_type.hpp"
#include "formats/compression.hpp"
#include "formats/file_encoder.hpp"
#include "formats/record_reader.hpp"

namespace weir::formats {

struct ParquetOptions {
  std::optional<Compression> compression;  ///< Snappy if it is not given.
  TypedColumns schema;                     ///< If empty, it follows from the rows.
  Provenance provenance = Provenance::omit;
};

Result<std::unique_ptr<RecordReader>> read_parquet(Input input);
Result<std::unique_ptr<FileEncoder>> parquet_encoder(const ParquetOptions& options);

/// What the module that links Arrow offers; see base/module.hpp.
struct ParquetModule {
  /// The input can seek.
  Result<std::unique_ptr<RecordReader>> (*reader)(Input input);
  std::unique_ptr<FileEncoder> (*encoder)(const ParquetOptions& options);
};

}  // namespace weir::formats
