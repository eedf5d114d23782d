// The input is what one side of a connection sends. Beast reads heads and chunks; the buffers, the
// decompression and its limit are weir's.

#include "checks.hpp"
#include "clients/http/content_encoding.hpp"

using namespace weir;
using Progress = http::Parser::Progress;

namespace {

constexpr size_t most_body_bytes = 1000;

void read_all(http::Parser& parser, std::string_view text, size_t piece) {
  while (!text.empty()) {
    const std::span<char> space = parser.space();
    const size_t count = text.copy(space.data(), std::min(space.size(), piece));
    text.remove_prefix(count);
    Progress progress = parser.advance(count);
    for (; progress == Progress::done; progress = parser.advance(0)) {
      http::Incoming& message = parser.message();
      if (!http::decode_content(message, most_body_bytes))
        WEIR_ASSERT(message.body.size() <= most_body_bytes);
      parser.next();
    }
    if (progress > Progress::done) return;
  }
  parser.end();
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  read_all(*http::Parser::for_requests(most_body_bytes), fuzz::as_text(data, size), 1 + (size / 3));
  read_all(*http::Parser::for_responses(most_body_bytes), fuzz::as_text(data, size), 1 + (size / 3));
  return 0;
}
