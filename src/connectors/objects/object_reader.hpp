#pragma once

#include "connectors/objects/object_store.hpp"
#include "formats/file_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// Cuts one open object into batches, and names it in its errors.
class ObjectReader {
 public:
  static Result<ObjectReader> open(std::unique_ptr<formats::ByteStream> bytes, std::string shown,
                                   const formats::FileFormatOptions& format);

  /// Nothing at the end.
  Result<std::optional<Batch>> next();

  /// Counted before decompression.
  uint64_t bytes_read() const { return *bytes_read_; }

 private:
  std::string shown_;
  std::unique_ptr<uint64_t> bytes_read_ = std::make_unique<uint64_t>();
  std::unique_ptr<formats::RecordReader> records_;
};

/// Returns false if `stop` came first.
bool wait_for_room(Inlet& inlet, const std::stop_token& stop);

}  // namespace weir::connectors
