#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/compression.hpp"
#include "formats/file_encoder.hpp"
#include "formats/record_reader.hpp"

namespace weir::formats {

struct ColumnType {
  enum class Name : uint8_t { string, int32, int64, real, boolean, timestamp, date, decimal, binary, json };

  Name name = Name::string;
  int precision = 0;  ///< For a decimal.
  int scale = 0;
};

Result<ColumnType> parse_column_type(std::string_view text);

struct ParquetOptions {
  std::optional<Compression> compression;                  ///< Snappy if it is not given.
  std::vector<std::pair<std::string, ColumnType>> schema;  ///< If empty, it follows from the rows.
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
