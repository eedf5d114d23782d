#pragma once

#include "formats/byte_stream.hpp"
#include "record/sink.hpp"

namespace weir::formats {

/// Whether all the files of a sink can share their columns, which they cannot if records are sorted into
/// them.
enum class FileShapes : uint8_t { same, differing };

/// Whether each row is written with its file and position, in the formats that have typed columns.
enum class Provenance : uint8_t { omit, add };

/// Puts one file together from the messages that its encoder made.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  /// May refuse a message that is one row.
  virtual Status write(std::span<Message* const> messages) = 0;
  /// The memory of rows that wait for more to be written with them.
  virtual size_t held_bytes() const { return 0; }
  /// Writes those rows.
  virtual Status flush() { return {}; }
  /// Completes the file, even if nothing was written.
  virtual Status finish() = 0;
};

/// The writing half of a format, for one sink.
class FileEncoder {
 public:
  virtual ~FileEncoder() = default;

  /// As `Sink::encode`, into an empty parcel.
  virtual void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const = 0;

  /// `existing` is what the file holds already, or null if it is new. `out` must outlive the writer.
  virtual Result<std::unique_ptr<FileWriter>> begin(ByteSink& out, std::unique_ptr<ByteStream> existing) = 0;
};

}  // namespace weir::formats
