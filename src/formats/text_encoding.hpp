#pragma once

#include <string>

#include "formats/byte_stream.hpp"

namespace weir::formats {

/// Whether iconv knows this encoding.
bool is_known_encoding(const std::string& encoding);

/// `stream` as UTF-8. Bytes that `encoding` does not have are an error.
std::unique_ptr<ByteStream> to_utf8(const std::string& encoding, std::unique_ptr<ByteStream> stream);

}  // namespace weir::formats
