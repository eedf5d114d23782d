#include <algorithm>
#include <deque>
#include <random>

#include "base/text.hpp"
#include "config/registry.hpp"
#include "connectors/sqs/twin.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_sink.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors {
namespace {

constexpr size_t most_bytes_in_a_call = size_t{256} << 10;
constexpr size_t most_bytes_in_a_message = size_t{1} << 20;
constexpr size_t most_attributes = 10;

const OutgoingMessage& outgoing(const Message& message) {
  return *static_cast<const OutgoingMessage*>(message.attachment);
}

size_t size_of(const OutgoingMessage& message) {
  constexpr size_t type_bytes = 6;
  size_t bytes = message.body.size();
  for (const auto& [name, value] : message.attributes) bytes += name.size() + value.size() + type_bytes;
  return bytes;
}

// A call can fail for one message and take the next, which must then not be of the same FIFO group.
bool repeats_a_group(std::span<Message* const> messages) {
  const std::string& group = outgoing(*messages.back()).group;
  return !group.empty() &&
         std::ranges::any_of(messages.first(messages.size() - 1),
                             [&](const Message* earlier) { return outgoing(*earlier).group == group; });
}

class SqsSink final : public Sink {
 public:
  SqsSink(const config::SinkSpec& spec, const QueueAddress& address, std::unique_ptr<Queue> queue,
          std::shared_ptr<const formats::MessageFormat> format)
      : spec_(spec), address_(address), queue_(std::move(queue)), format_(std::move(format)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    const auto all = std::make_shared<std::deque<OutgoingMessage>>();
    for (const Row& row : rows) {
      auto message = encode_one(row, parcel.bytes);
      if (!message) {
        batch.refuse(row, std::move(message.error().message));
        continue;
      }
      const OutgoingMessage& kept = all->emplace_back(std::move(*message));
      parcel.attachment_bytes += size_of(kept) + sizeof(kept);
      parcel.messages.push_back({.row = &row, .body = kept.body, .attachment = &kept});
    }
    parcel.attachment = all;
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    while (!messages.empty()) {
      size_t count = 1;
      for (size_t bytes = size_of(outgoing(*messages[0]));
           count < std::min(messages.size(), Queue::most_in_a_call); ++count) {
        bytes += size_of(outgoing(*messages[count]));
        if (bytes > most_bytes_in_a_call || repeats_a_group(messages.first(count + 1))) break;
      }
      WEIR_TRY(send(messages.first(count), cancel));
      messages = messages.subspan(count);
    }
    return {};
  }

 private:
  Result<OutgoingMessage> encode_one(const Row& row, Buffer& text) const {
    if (!row.body.present()) return bad_record("SQS has no message without a body");
    Arena& scratch = config::fresh_scratch();
    text.clear();
    WEIR_TRY(format_->encode(row, text, scratch));
    if (text.empty() || !is_utf8(text.view())) return bad_record("a message in SQS is text, and not empty");
    OutgoingMessage message{std::string(text.view())};
    // An attribute has a value, and a name of its own.
    for (const Header& header : row.envelope->headers) {
      std::erase_if(message.attributes, [&](const auto& earlier) { return earlier.first == header.name; });
      if (!header.value.value_or("").empty()) message.attributes.emplace_back(header.name, *header.value);
      if (message.attributes.size() > most_attributes)
        return bad_record("a message in SQS has at most {} headers", most_attributes);
    }
    if (size_of(message) > most_bytes_in_a_message) return bad_record("a message in SQS has at most 1 MiB");
    if (!address_.is_fifo()) return message;
    message.group = WEIR_TRY(spec_.key_of(row, scratch)).value_or("weir");
    message.deduplication_id = fmt::format("{}-{}", sender_, ++encoded_);  // a retry is not a second message
    return message;
  }

  Status send(std::span<Message* const> messages, const std::stop_token& cancel) {
    std::vector<const OutgoingMessage*> entries;
    for (const Message* message : messages) entries.push_back(&outgoing(*message));
    const Queue::Failures failures = queue_->send(entries, cancel);
    if (!failures) {
      if (failures.error().kind != ErrorKind::bad_record) return Failure(failures.error());
      // One bad message can spoil a whole call.
      if (messages.size() == 1) messages[0]->refuse(failures.error().message);
      for (size_t i = 0; messages.size() > 1 && i < messages.size(); ++i)
        WEIR_TRY(send(messages.subspan(i, 1), cancel));
      return {};
    }
    for (Message* message : messages) message->state = Message::State::written;
    Status status;
    for (const auto& [index, lasting, reason] : *failures) {
      messages[index]->state = Message::State::pending;
      if (lasting) messages[index]->refuse(reason);
      if (!lasting) status = unavailable("{}: {}", address_.shown(), reason);
    }
    return status;
  }

  const config::SinkSpec& spec_;
  const QueueAddress& address_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<const formats::MessageFormat> format_;
  const std::string sender_ = fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()());
  mutable std::atomic<uint64_t> encoded_ = 0;
};

class SqsSinkSpec final : public config::SinkSpec {
 public:
  SqsSinkSpec() { limits.batch_size = 100; }

  void declare(config::Options& options) override {
    options.add("key", key, "Gives the message group in a FIFO queue. The default is the record's key.");
    format_options_.declare(options);
    access_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    address_ = WEIR_TRY(QueueAddress::parse(url));
    twin_ = WEIR_TRY(twin_queue(*this, address_));
    format_ = WEIR_TRY(format_options_.make(url.node));
    return access_.check(url.node);
  }

  std::string address() const override { return address_.shown(); }

  Result<std::unique_ptr<Sink>> open(const Context& /*context*/) const override { return open_at(address_); }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& /*lane*/) const override {
    return queue_twins(twin_, access_);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    return stamping_headers(WEIR_TRY(open_at(*twin_)), context.lane);
  }

 private:
  Result<std::unique_ptr<Sink>> open_at(const QueueAddress& address) const {
    return std::make_unique<SqsSink>(*this, address, WEIR_TRY(address.open(access_)), format_);
  }

  formats::MessageFormatOptions format_options_;
  AwsOptions access_;

  QueueAddress address_;
  std::optional<QueueAddress> twin_;
  std::shared_ptr<const formats::MessageFormat> format_;
};

const bool registered = config::Registry<config::SinkSpec>::add<SqsSinkSpec>(
    {"sqs"}, "Sends each record to an SQS queue as a message, with its headers as attributes.");

}  // namespace
}  // namespace weir::connectors
