#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/buffer.hpp"
#include "clients/http/fields.hpp"

namespace weir::http {

inline constexpr size_t max_head_bytes = size_t{64} << 10;

/// What has been read of a request or a response. It is valid until its parser starts on the next.
struct Incoming {
  std::string_view method;  ///< A request's.
  std::string_view target;  ///< A request's, as sent.
  int status = 0;           ///< A response's.
  Fields fields;
  Buffer body;  ///< Without the framing of chunks.
  bool keep_alive = false;
};

/// Reads the HTTP/1 messages of one connection, one after another.
class Parser {
 public:
  enum class Progress : uint8_t {
    nothing,
    in_head,
    in_body,
    done,
    head_too_large,
    body_too_large,
    malformed
  };

  static std::unique_ptr<Parser> for_requests(size_t max_body_bytes);
  static std::unique_ptr<Parser> for_responses(size_t max_body_bytes);

  virtual ~Parser() = default;

  /// Where the connection's next bytes go.
  virtual std::span<char> space() = 0;
  /// Parses what is left over from before, and `bytes` more that were put in `space`.
  virtual Progress advance(size_t bytes) = 0;
  /// The connection has ended, which is how a response with no stated length ends.
  virtual Progress end() = 0;
  /// Forgets the message, but not any bytes that follow it.
  virtual void next() = 0;
  virtual bool has_more() const = 0;

  /// From `in_body` on.
  virtual Incoming& message() = 0;
  /// What made it `malformed`.
  virtual std::string problem() const = 0;
};

/// The standard words for a status: "Not Found".
std::string_view status_text(int status);

}  // namespace weir::http
