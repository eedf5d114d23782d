#include "connectors/http/requests.hpp"

namespace weir::connectors {
namespace {

constexpr size_t max_request_bytes = size_t{4} << 20;

size_t leading_run(Messages messages) {
  size_t count = 0;
  size_t bytes = 0;
  for (const Message* message : messages) {
    bytes += message->body.value_or("").size() + 1;
    if (count > 0 && (bytes > max_request_bytes || message->target != messages.front()->target)) break;
    ++count;
  }
  return count;
}

Status send_or_halve(Messages messages, FunctionRef<Status(Messages)> send) {
  Status sent = send(messages);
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
  WEIR_TRY(send_or_halve(messages.first(messages.size() / 2), send));
  return send_or_halve(messages.subspan(messages.size() / 2), send);
}

}  // namespace

Status write_in_requests(Messages messages, FunctionRef<Status(Messages)> send) {
  while (!messages.empty()) {
    const size_t count = leading_run(messages);
    WEIR_TRY(send_or_halve(messages.first(count), send));
    messages = messages.subspan(count);
  }
  return {};
}

}  // namespace weir::connectors
