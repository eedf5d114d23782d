#include "connectors/objects/object_reader.hpp"
#include "connectors/sqs/held_messages.hpp"
#include "connectors/sqs/readers.hpp"
#include "formats/message_batch.hpp"

namespace weir::connectors {
namespace {

// A request brings ten messages at most, so one at a time would be bound by the round trip.
constexpr size_t receivers = 4;

const Envelope* envelope_of(const ReceivedMessage& message, Arena& arena) {
  const std::span headers(arena.allocate<Header>(message.attributes.size()), message.attributes.size());
  for (size_t i = 0; i < headers.size(); ++i)
    std::construct_at(&headers[i], arena.copy(message.attributes[i].first),
                      arena.copy(message.attributes[i].second));
  return arena.make(
      Envelope{.key = message.group.transform([&](const std::string& key) { return arena.copy(key); }),
               .headers = headers,
               .event_time_ms = message.sent_ms});
}

class MessageReader final : public Source {
 public:
  MessageReader(QueueReading reading, std::shared_ptr<const formats::MessageFormat> format,
                const Context& context)
      : reading_(std::move(reading)),
        format_(std::move(format)),
        held_(*reading_.queue, reading_.hidden_for, context) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    WEIR_TRY(reading_.reach(stop));
    inlet.ready();
    std::stop_source ended;
    const std::stop_callback on_stop(stop, [&] {
      held_.start_giving_back();
      ended.request_stop();
    });
    Status first_failure;
    const auto work = [&] {
      Status status = receive(inlet, ended.get_token());
      if (ended.request_stop()) first_failure = std::move(status);
    };
    std::vector<std::jthread> threads(receivers);
    for (std::jthread& thread : threads) thread = std::jthread(work);
    threads.clear();
    return first_failure;
  }

  Status close(const std::stop_token& deadline) override {
    held_.close(deadline);
    return {};
  }

 private:
  Status receive(Inlet& inlet, const std::stop_token& stop) {
    while (wait_for_room(inlet, stop)) {
      const auto messages =
          WEIR_TRY(reading_.queue->receive(Queue::most_in_a_call, reading_.hidden_for, stop));
      if (!messages.empty()) inlet.push(batch_of(messages));
    }
    return {};
  }

  Batch batch_of(std::span<const ReceivedMessage> messages) {
    formats::MessageBatch gathered(format_);
    Arena& arena = gathered.batch().arena();
    std::vector<std::string> receipts;
    for (const ReceivedMessage& message : messages) {
      const Member id{Value::string("message_id").stable(),
                      Value::string_or_bytes(arena.copy(message.id)).stable()};
      const Origin* origin =
          gathered.batch().add_origin({reading_.shown, "message", Value::object({arena.make(id), 1})});
      gathered.add(message.body, origin, ++received_, envelope_of(message, arena));
      receipts.push_back(message.receipt);
    }
    Batch batch = gathered.finish();
    batch.ack = held_.hold(std::move(receipts));
    return batch;
  }

  QueueReading reading_;
  std::shared_ptr<const formats::MessageFormat> format_;
  std::atomic<int64_t> received_ = 0;
  HeldMessages held_;
};

}  // namespace

std::unique_ptr<Source> read_messages(QueueReading reading,
                                      std::shared_ptr<const formats::MessageFormat> format,
                                      const Context& context) {
  return std::make_unique<MessageReader>(std::move(reading), std::move(format), context);
}

}  // namespace weir::connectors
