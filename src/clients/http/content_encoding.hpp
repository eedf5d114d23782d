#pragma once

#include "clients/http/parser.hpp"

namespace weir::http {

inline constexpr std::string_view known_encodings = "gzip, zstd";

/// Why a body could not be decoded, and the status that says so.
struct Undecodable {
  int status;
  std::string reason;
};

/// Decompresses a message's body in place, as its `Content-Encoding` says, and stops at `max_bytes`.
std::optional<Undecodable> decode_content(Incoming& message, size_t max_bytes);

}  // namespace weir::http
