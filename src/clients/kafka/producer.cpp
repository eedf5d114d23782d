#include "clients/kafka/producer.hpp"

#include <algorithm>
#include <bit>

#include "base/units.hpp"

namespace weir::clients::kafka {
namespace {

constexpr size_t max_open_topics = 4096;

// At least what the message takes in a batch.
size_t wire_bytes(const Message& message) {
  constexpr size_t per_message = 40;
  constexpr size_t per_header = 20;
  size_t bytes = per_message + message.key.value_or("").size() + message.body.value_or("").size();
  for (const Header& header : message.row->envelope->headers) {
    bytes += per_header + header.name.size() + header.value.value_or("").size();
  }
  return bytes;
}

// Another core wrote all this, and librdkafka's locks and clock keep the processor from reading ahead by
// itself.
void prefetch_ahead(std::span<Message* const> messages) {
  if (messages.size() <= 8) return;
  __builtin_prefetch(messages[8]);
  __builtin_prefetch(&messages[8]->body);
  __builtin_prefetch(messages[6]->row);
  const Envelope* envelope = messages[4]->row->envelope;
  __builtin_prefetch(envelope);
  __builtin_prefetch(&envelope->event_time_ms);
  if (messages[2]->key) __builtin_prefetch(messages[2]->key->data());
}

// librdkafka tells no bytes from empty ones by the pointer.
void* pointer_to(const std::optional<std::string_view>& bytes) {
  if (!bytes) return nullptr;
  return const_cast<char*>(bytes->empty() ? "" : bytes->data());
}

using Headers = Handle<rd_kafka_headers_t, rd_kafka_headers_destroy>;

Headers to_kafka(std::span<const Header> headers) {
  Headers list(rd_kafka_headers_new(headers.size()));
  for (const auto& [name, value] : headers) {
    rd_kafka_header_add(list.get(), static_cast<const char*>(pointer_to(name)), std::ssize(name),
                        pointer_to(value), std::ssize(value.value_or("")));
  }
  return list;
}

bool is_too_large(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

bool blames_a_message(rd_kafka_resp_err_t code) {
  return is_too_large(code) || code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
         code == RD_KAFKA_RESP_ERR__INVALID_DIFFERENT_RECORD || code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

std::string refusal(const Message& message, rd_kafka_resp_err_t code) {
  if (is_too_large(code)) {
    return fmt::format("a message of {} is too large for topic {}; its max.message.bytes sets the limit",
                       format_size(wire_bytes(message)), message.target);
  }
  const bool needs_key = code == RD_KAFKA_RESP_ERR_INVALID_RECORD && !message.key;
  return fmt::format("topic {} refused the message: {}{}", message.target, rd_kafka_err2str(code),
                     needs_key ? "; it has no key, which a compacted topic needs" : "");
}

// A new producer needs an id from a broker. It asks twice a second, and whenever metadata comes.
void hasten_start(const Client& client) {
  constexpr int patience_ms = 500;
  const rd_kafka_metadata_t* answer = nullptr;
  rd_kafka_metadata(client.get(), 0, nullptr, &answer, patience_ms);
  const Metadata unused(answer);
}

}  // namespace

Result<std::unique_ptr<Producer>> Producer::open(Settings settings, Duration timeout) {
  Properties& properties = settings.properties;
  // Nothing leaves until a round is flushed, and then all of it at once.
  properties.erase("queue.buffering.max.ms");
  properties["linger.ms"] = "900000";
  // librdkafka expires messages one by one, which could let a later one through after an earlier one.
  properties["message.timeout.ms"] = "0";
  properties["delivery.report.only.error"] = "false";
  const bool own_partitioner = Partitioner::stands_in(properties);
  auto client = WEIR_TRY(Client::open(RD_KAFKA_PRODUCER, std::move(settings)));
  return std::unique_ptr<Producer>(new Producer(std::move(client), timeout, own_partitioner));
}

Producer::Producer(std::unique_ptr<Client> client, Duration timeout, bool own_partitioner)
    : partitioner_(own_partitioner ? std::make_unique<Partitioner>() : nullptr),
      client_(std::move(client)),
      timeout_(timeout),
      max_round_messages_(client_->number("batch.num.messages")),
      max_round_bytes_(std::min(client_->number("batch.size"), client_->number("message.max.bytes"))),
      round_limit_bytes_(max_round_bytes_) {}

Status Producer::write(std::span<Message* const> messages, const std::stop_token& cancel) {
  while (true) {
    const auto first = std::ranges::find(messages, Message::State::pending, &Message::state);
    if (first == messages.end()) return {};
    messages = {first, messages.end()};
    WEIR_TRY(start_round(messages));
    WEIR_TRY(await_round(cancel));
    WEIR_TRY(settle_round());
  }
}

Status Producer::start_round(std::span<Message* const> messages) {
  constexpr size_t batch_header_bytes = 128;
  round_.clear();
  failed_.clear();
  round_bytes_ = batch_header_bytes;
  if (topics_.size() >= max_open_topics) topics_.clear();
  auto topic = topics_.end();
  if (partitioner_) partitioner_->move_on();
  const int64_t now_ms = Clock::system().epoch_ms();
  for (; !messages.empty(); messages = messages.subspan(1)) {
    prefetch_ahead(messages);
    Message* const message = messages.front();
    if (message->state != Message::State::pending) continue;
    const size_t bytes = wire_bytes(*message);
    const bool full = round_bytes_ + bytes > round_limit_bytes_ || round_.size() == max_round_messages_;
    if (full && !round_.empty()) break;
    if (topic == topics_.end() || !same_bytes(topic->first, message->target))
      topic = topics_.find(message->target);
    const bool is_new = topic == topics_.end();
    if (is_new) {
      std::string name(message->target);
      Topic handle(rd_kafka_topic_new(client_->get(), name.c_str(),
                                      partitioner_ ? partitioner_->configuration(*client_) : nullptr));
      if (!handle) return fatal("cannot use topic {}: {}", name, rd_kafka_err2str(rd_kafka_last_error()));
      topic = topics_.emplace(std::move(name), std::move(handle)).first;
    }
    const auto code = enqueue(topic->second.get(), *message, now_ms);
    if (code != 0 && !round_.empty()) break;  // it gets a round of its own
    if (code != 0) failed_.push_back({message, code});
    round_.push_back(message);
    round_bytes_ += bytes;
    // Messages that wait for a new topic's partitions trickle into them, and would not make one batch each.
    if (code != 0 || is_new) break;
  }
  return {};
}

rd_kafka_resp_err_t Producer::enqueue(rd_kafka_topic_t* topic, Message& message, int64_t now_ms) {
  const Envelope& envelope = *message.row->envelope;
  Headers headers = envelope.headers.empty() ? nullptr : to_kafka(envelope.headers);
  const auto code = rd_kafka_producev(
      client_->get(), RD_KAFKA_VTYPE_RKT, topic,                                                //
      RD_KAFKA_VTYPE_VALUE, pointer_to(message.body), message.body.value_or("").size(),         //
      RD_KAFKA_VTYPE_KEY, pointer_to(message.key), message.key.value_or("").size(),             //
      RD_KAFKA_VTYPE_TIMESTAMP, envelope.event_time_ms > 0 ? *envelope.event_time_ms : now_ms,  //
      RD_KAFKA_VTYPE_OPAQUE, &message, RD_KAFKA_VTYPE_HEADERS, headers.get(), RD_KAFKA_VTYPE_END);
  if (code == 0) std::ignore = headers.release();  // the message owns them now
  return code;
}

Status Producer::await_round(const std::stop_token& cancel) {
  constexpr int slice_ms = 10;
  const Instant give_up = Clock::system().now() + timeout_;
  for (unsigned slices = 1; rd_kafka_flush(client_->get(), slice_ms) != 0; ++slices) {
    WEIR_TRY(read_setbacks());
    if (!has_written_ && std::has_single_bit(slices)) hasten_start(*client_);
    if (cancel.stop_requested()) return unavailable("the write was cancelled");
    if (Clock::system().now() > give_up) {
      return unavailable("a write to topic {} was not confirmed within {}: {}", round_.front()->target,
                         format_duration(timeout_), client_->explain(RD_KAFKA_RESP_ERR__TIMED_OUT));
    }
  }
  return read_setbacks();
}

Status Producer::read_setbacks() {
  const Setbacks setbacks = client_->take_setbacks();
  for (const auto& [message, code] : setbacks.undelivered)
    failed_.push_back({static_cast<Message*>(message), code});
  if (setbacks.fatal_error) return unavailable("{}", *setbacks.fatal_error);
  // A producer that has written waits for its brokers, because only it can retry without duplicates.
  if (setbacks.all_brokers_down && !has_written_)
    return unavailable("{}", client_->explain(RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN));
  return {};
}

Status Producer::settle_round() {
  for (Message* message : round_) message->state = Message::State::written;
  for (const Failed& failed : failed_) failed.message->state = Message::State::pending;
  for (const auto& [message, code] : failed_) {
    if (code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
      return unavailable("topic {} does not exist", message->target);
    }
    if (code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP && round_.size() == 1 &&
        !message->row->envelope->event_time_ms) {
      return unavailable("topic {} refuses the present time as a timestamp; is this machine's clock right?",
                         message->target);
    }
    if (!blames_a_message(code)) {
      return unavailable("cannot write to topic {}: {}", message->target, client_->explain(code));
    }
  }
  if (failed_.empty()) {
    has_written_ = true;
    round_limit_bytes_ = std::min(max_round_bytes_, round_limit_bytes_ + (round_limit_bytes_ / 8));
  } else if (round_.size() > 1) {
    round_limit_bytes_ = round_bytes_ / 2;
  } else {
    round_.front()->refuse(refusal(*round_.front(), failed_.front().code));
    round_limit_bytes_ = max_round_bytes_;
  }
  return {};
}

}  // namespace weir::clients::kafka
