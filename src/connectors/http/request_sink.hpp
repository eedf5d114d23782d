#pragma once

#include <span>
#include <string>

#include "connectors/http/remote.hpp"
#include "record/sink.hpp"

namespace weir::connectors {

/// A sink that writes over HTTP. It cuts each write into runs of messages that have one `target` and fit a
/// request, and finds the message at fault when a server refuses a whole request.
class RequestSink : public Sink {
 public:
  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const final;
  Status write(std::span<Message* const> messages, const std::stop_token& cancel) final;

 protected:
  using Messages = std::span<Message* const>;

  RequestSink(const config::Url& url, const http::ClientSettings& client, size_t most_in_request = SIZE_MAX)
      : name_(url.shown), most_in_request_(most_in_request), client_(client) {}

  /// Any failure is `unavailable`, since the server may or may not have taken the request.
  Result<const http::Incoming*> exchange(const http::Request& request, const std::stop_token& cancel);
  http::Client& client() { return client_; }

 private:
  virtual Result<Message> encode_row(const Row& row, Arena& arena) const = 0;
  /// Makes one request. After a `bad_record` error each half is sent apart, and a message alone is refused.
  virtual Status send(Messages messages, const std::stop_token& cancel) = 0;

  Status send_or_halve(Messages messages, const std::stop_token& cancel);

  std::string name_;
  size_t most_in_request_;
  http::Client client_;
  RetryAfter retry_after_;
};

}  // namespace weir::connectors
