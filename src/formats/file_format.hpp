#pragma once

#include <optional>
#include <string>

#include "config/options.hpp"
#include "formats/compression.hpp"
#include "formats/delimited/options.hpp"
#include "formats/delimiter.hpp"
#include "formats/file_encoder.hpp"
#include "formats/message_format.hpp"
#include "formats/record_reader.hpp"

namespace weir::formats {

enum class Format : uint8_t {
  unnamed,  ///< Neither the name nor an option says: JSON, read as jq reads it and written as lines.
  json_lines,
  json,
  text,
  csv,
  tsv,
  key_values,
  raw,
  parquet,
};

struct FileType {
  Format format = Format::unnamed;
  Compression compression = Compression::none;

  /// ".jsonl.gz".
  std::string extension() const;
  /// Whether the file is whole after each write.
  bool can_append() const { return format != Format::parquet; }
  bool can_follow() const;
};

/// The options that say how files are read or written. Any number of threads may use one at once.
class FileFormatOptions {
 public:
  void declare_reading(config::Options& options);
  void declare_writing(config::Options& options);
  /// Call it from the connector's `prepare`.
  Status check(const config::Node& where) const;

  /// What the options say, or else the name.
  FileType type_of(std::string_view name) const;
  bool converts_encoding() const { return !encoding_.empty(); }

  /// The same for records that have these fields after their own. `raw` has no room for any, so it becomes
  /// `text`.
  FileFormatOptions with_text_fields(std::span<const std::string_view> names) const;

  Result<std::unique_ptr<RecordReader>> reader(Input input, FileType type) const;
  /// As `SourceSpec::parse_again`.
  Result<Value> parse_again(const Record& record, Arena& arena) const;
  Result<std::unique_ptr<FileEncoder>> encoder(FileType type, FileShapes shapes,
                                               Provenance provenance = Provenance::omit) const;

 private:
  void declare_shared(config::Options& options);
  DelimitedOptions delimited(Format format) const;
  std::shared_ptr<const MessageFormat> line_format(Format format) const;

  std::string format_;
  std::string compression_;
  std::string encoding_;
  Delimiter delimiter_;
  DelimitedOptions delimited_;
  config::Entries<std::string> schema_;
  bool raw_as_text_ = false;
};

}  // namespace weir::formats
