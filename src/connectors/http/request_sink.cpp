#include "connectors/http/request_sink.hpp"

namespace weir::connectors {
namespace {

constexpr size_t max_request_bytes = size_t{4} << 20;

size_t leading_run(std::span<Message* const> messages) {
  size_t count = 0;
  size_t bytes = 0;
  for (const Message* message : messages) {
    bytes += message->body.value_or("").size() + 1;
    if (count > 0 && (bytes > max_request_bytes || message->target != messages.front()->target)) break;
    ++count;
  }
  return count;
}

}  // namespace

void RequestSink::encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const {
  parcel.messages.reserve(parcel.messages.size() + rows.size());
  for (const Row& row : rows) {
    Result<Message> message = encode_row(row, parcel.arena);
    if (message) {
      parcel.messages.push_back(std::move(*message));
    } else {
      batch.refuse(row, std::move(message.error().message));
    }
  }
}

Status RequestSink::write(Messages messages, const std::stop_token& cancel) {
  WEIR_TRY(retry_after_.wait(cancel));
  while (!messages.empty()) {
    const size_t count = leading_run(messages.first(std::min(messages.size(), most_in_request_)));
    const Status sent = send_or_halve(messages.first(count), cancel);
    if (!sent) return within(name_, sent.error());
    messages = messages.subspan(count);
  }
  return {};
}

Result<const http::Incoming*> RequestSink::exchange(const http::Request& request,
                                                    const std::stop_token& cancel) {
  const Result<http::Incoming*> response = client_.send(request, cancel);
  if (!response) return unavailable("{}", response.error().message);
  const int status = (*response)->status;
  if (!is_success(status) && !blames_the_request(status)) retry_after_.note(**response);
  return *response;
}

Status RequestSink::send_or_halve(Messages messages, const std::stop_token& cancel) {
  Status sent = send(messages, cancel);
  if (sent) {
    for (Message* message : messages) {
      if (message->state == Message::State::pending) message->state = Message::State::written;
    }
  }
  if (sent || sent.error().kind != ErrorKind::bad_record) return sent;
  if (messages.size() == 1) {
    messages.front()->refuse(std::move(sent.error().message));
    return {};
  }
  WEIR_TRY(send_or_halve(messages.first(messages.size() / 2), cancel));
  return send_or_halve(messages.subspan(messages.size() / 2), cancel);
}

}  // namespace weir::connectors
