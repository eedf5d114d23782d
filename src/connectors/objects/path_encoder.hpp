#pragma once

#include "config/expression.hpp"
#include "formats/file_encoder.hpp"

namespace weir::connectors {

/// Whether `path` can be put after a folder's name, and stays inside it.
Status check_path(std::string_view path);

/// Sorts rows by the `path` that each is given, and encodes them into messages with that as their target.
class PathEncoder {
 public:
  /// `most_rows` is for one message, which the runtime cannot split to keep to its limits.
  PathEncoder(const formats::FileEncoder& encoder, const config::Expression& path, size_t most_rows)
      : encoder_(encoder), path_(path), most_rows_(most_rows) {}

  /// Into an empty parcel.
  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const;

 private:
  const formats::FileEncoder& encoder_;
  const config::Expression& path_;
  size_t most_rows_;
};

/// Calls `write` with each run of messages that have one target.
Status for_each_target(std::span<Message* const> messages,
                       FunctionRef<Status(std::span<Message* const>)> write);

}  // namespace weir::connectors
