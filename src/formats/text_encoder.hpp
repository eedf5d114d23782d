#pragma once

#include "formats/compression.hpp"
#include "formats/file_encoder.hpp"
#include "formats/message_format.hpp"

namespace weir::formats {

/// What stands around the records of a file.
struct Punctuation {
  std::string_view before_all;
  std::string_view between;
  std::string_view after_each;
  std::string_view after_all;
};

inline constexpr Punctuation as_lines{.after_each = "\n"};
inline constexpr Punctuation as_json_array{.before_all = "[\n", .between = ",\n", .after_all = "\n]\n"};

/// Writes each row as one message of `format`. A tombstone is written as `null`.
std::unique_ptr<FileEncoder> text_encoder(std::shared_ptr<const MessageFormat> format,
                                          Punctuation punctuation, Compression compression);

/// Compresses the parcel's bytes, and makes them its one message.
void seal(Parcel& parcel, size_t rows, Compression compression);

}  // namespace weir::formats
