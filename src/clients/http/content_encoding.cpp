#include "clients/http/content_encoding.hpp"

#include "base/text.hpp"
#include "base/units.hpp"
#include "formats/compression.hpp"
#include "formats/memory_stream.hpp"

namespace weir::http {

std::optional<Undecodable> decode_content(Incoming& message, size_t max_bytes) {
  const std::string encoding = to_lower(find(message.fields, "content-encoding").value_or(""));
  if (encoding.empty() || encoding == "identity" || message.body.empty()) return std::nullopt;
  if (encoding != "gzip" && encoding != "x-gzip" && encoding != "zstd") {
    return Undecodable{415, fmt::format("the body's encoding, \"{}\", is not one of {}", printable(encoding),
                                        known_encodings)};
  }
  const auto stream =
      formats::decompress(encoding == "zstd" ? formats::Compression::zstd : formats::Compression::gzip,
                          std::make_unique<formats::MemoryStream>(message.body.view()));
  constexpr size_t step_bytes = size_t{64} << 10;
  for (Buffer plain; plain.size() <= max_bytes;) {
    char* room = plain.reserve(step_bytes);
    const Result<size_t> count = stream->read({room, step_bytes});
    if (!count)
      return Undecodable{400, fmt::format("the body is not {}, or is damaged or cut short", encoding)};
    if (*count == 0) {
      message.body = std::move(plain);
      return std::nullopt;
    }
    plain.commit(room + *count);
  }
  return Undecodable{413,
                     "once decompressed, the body is larger than the limit of " + format_size(max_bytes)};
}

}  // namespace weir::http
