#include "connectors/kafka/partition_reader.hpp"

#include <algorithm>

#include "connectors/changes/change.hpp"
#include "record/edit.hpp"

namespace weir::connectors::kafka {
namespace {

std::optional<std::string_view> bytes_at(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

std::optional<std::string_view> copy_of(const void* data, size_t size, Arena& arena) {
  return bytes_at(data, size).transform([&](std::string_view bytes) { return arena.copy(bytes); });
}

// Asking librdkafka costs an allocation even if there are no headers. It leaves a body where it was in its
// record, and in the format that has both headers and leader epochs, the count of headers follows the body.
bool plainly_has_no_headers(const rd_kafka_message_t& message) {
  return message.len > 0 && rd_kafka_message_leader_epoch(&message) >= 0 &&
         static_cast<const char*>(message.payload)[message.len] == 0;
}

std::span<const Header> headers_of(const rd_kafka_message_t& message, Arena& arena) {
  rd_kafka_headers_t* list = nullptr;
  if (plainly_has_no_headers(message) || rd_kafka_message_headers(&message, &list) != 0) return {};
  const size_t count = rd_kafka_header_cnt(list);
  auto* headers = arena.allocate<Header>(count);
  for (size_t i = 0; i < count; ++i) {
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    rd_kafka_header_get_all(list, i, &name, &value, &size);
    new (headers + i) Header{arena.copy(std::string_view(name)), copy_of(value, size, arena)};
  }
  return {headers, count};
}

const Envelope* envelope_of(const rd_kafka_message_t& message, Arena& arena) {
  const int64_t time_ms = rd_kafka_message_timestamp(&message, nullptr);
  auto* envelope = new (arena.allocate<Envelope>(1)) Envelope{
      .key = copy_of(message.key, message.key_len, arena),
      .headers = headers_of(message, arena),
      .operation = message.payload == nullptr ? Operation::erase : Operation::upsert,
      .event_time_ms = time_ms >= 0 ? std::optional(time_ms) : std::nullopt,
  };
  if (envelope->headers.empty() || envelope->headers.front().name != version_header) return envelope;
  envelope->version = parse_version(envelope->headers.front().value.value_or(""));
  if (envelope->version) envelope->headers = envelope->headers.subspan(1);
  if (envelope->version && envelope->header(clearing_header) != nullptr)
    envelope->operation = Operation::erase;
  return envelope;
}

}  // namespace

PartitionReader::PartitionReader(const clients::kafka::Partition& partition, int64_t start, int64_t end,
                                 std::shared_ptr<const formats::MessageFormat> format)
    : partition_(partition),
      start_(start),
      end_(end),
      next_(start),
      finished_(start == end),  // a start past the end may be out of range, which only a fetch will tell
      gathered_(std::move(format)) {}

const Origin* PartitionReader::make_origin() {
  Batch& batch = gathered_.batch();
  ObjectBuilder details(batch.arena(), 2);
  details.set("topic", Value::plain_string(batch.arena().copy(std::string_view(partition_.topic))));
  details.set("partition", Value::integer(partition_.number));
  return batch.add_origin({partition_.name(), "offset", details.finish()});
}

void PartitionReader::add(const rd_kafka_message_t& message, Inlet& inlet) {
  if (message.offset >= end_) [[unlikely]] {
    skip_to(end_, inlet);
    return;
  }
  if (gathered_.empty()) origin_ = make_origin();
  const Envelope* envelope = envelope_of(message, gathered_.batch().arena());
  if (envelope->version && clearing_of({{}, nullptr, envelope}) == Clearing::sweep) [[unlikely]] {
    hold_sweep(message, *envelope->version, inlet);
    return;
  }
  const bool has_body = envelope->operation == Operation::upsert;
  gathered_.add(has_body ? bytes_at(message.payload, message.len) : std::nullopt, origin_, message.offset,
                envelope);
  next_ = message.offset + 1;
  finished_ = next_ == end_;
  if (gathered_.full()) flush(inlet);
}

void PartitionReader::hold_sweep(const rd_kafka_message_t& message, Version version, Inlet& inlet) {
  skip_to(message.offset, inlet);
  if (sweep_) sweep_->ack.settle();  // the later one covers it
  next_ = message.offset + 1;
  finished_ = next_ == end_;
  sweep_.emplace(version, message.offset, tracker_.track(next_));
  sweep_->read(partition_.topic, bytes_at(message.payload, message.len).value_or(""));
}

void PartitionReader::skip_to(int64_t offset, Inlet& inlet) {
  flush(inlet);
  finished_ |= offset >= end_;
  if (std::min(offset, end_) <= next_) return;
  next_ = std::min(offset, end_);
  tracker_.track(next_).settle();
}

void PartitionReader::flush(Inlet& inlet) {
  if (gathered_.empty()) return;
  Batch batch = gathered_.finish();
  batch.ack = tracker_.track(next_);
  inlet.push(std::move(batch));
}

std::optional<int64_t> PartitionReader::uncommitted() const {
  const std::optional<int64_t> delivered = tracker_.position();
  return delivered == committed_ ? std::nullopt : delivered;
}

}  // namespace weir::connectors::kafka
