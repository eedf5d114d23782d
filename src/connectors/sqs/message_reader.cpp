#include <ranges>
#include <set>
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "connectors/sqs/held_messages.hpp"
#include "connectors/sqs/readers.hpp"
#include "connectors/stores/room.hpp"
#include "formats/message_batch.hpp"

namespace weir::connectors {
namespace {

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

Batch batch_of(std::span<const ReceivedMessage> messages, std::string_view queue,
               const std::shared_ptr<const formats::MessageFormat>& format, int64_t earlier) {
  formats::MessageBatch gathered(format);
  Arena& arena = gathered.batch().arena();
  for (const ReceivedMessage& message : messages) {
    const Member id{Value::string("message_id").stable(),
                    Value::string_or_bytes(arena.copy(message.id)).stable()};
    const Origin* origin =
        gathered.batch().add_origin({queue, "message", Value::object({arena.make(id), 1})});
    gathered.add(message.body, origin, ++earlier, envelope_of(message, arena));
  }
  return gathered.finish();
}

std::vector<std::string> receipts_of(std::span<const ReceivedMessage> messages) {
  return {std::from_range, messages | std::views::transform(&ReceivedMessage::receipt)};
}

class MessageBorrower final : public Source {
 public:
  MessageBorrower(QueueReading reading, std::shared_ptr<const formats::MessageFormat> format)
      : reading_(std::move(reading)), format_(std::move(format)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    WEIR_TRY(reading_.reach(stop));
    if (WEIR_TRY(reading_.queue->redrives(stop))) {
      return config_error(
          "{} has a redrive policy, so a borrowed message could end in its dead-letter queue; read a queue "
          "without one, such as a second subscriber of the topic",
          reading_.shown);
    }
    inlet.ready();
    const Status read = borrow(inlet, stop);
    for (const auto some : std::views::chunk(receipts_, Queue::most_in_a_call)) {
      if (!reading_.queue->hide(some, Duration::zero(), {})) break;  // the rest come back by themselves
    }
    // Another try would repeat what has been read.
    return read || stop.stop_requested() ? Status() : fatal("{}", read.error().message);
  }

 private:
  // It ends before the first messages are back, or it would read them twice.
  Status borrow(Inlet& inlet, const std::stop_token& stop) {
    const Instant deadline = Clock::system().now() + (reading_.hidden_for / 2);
    std::set<std::string> seen;
    while (await_room(inlet, stop)) {
      auto messages = WEIR_TRY(reading_.queue->receive(Queue::most_in_a_call, reading_.hidden_for, stop));
      if (messages.empty()) return {};
      receipts_.append_range(receipts_of(messages));
      const int64_t earlier = std::ssize(seen);
      std::erase_if(messages,
                    [&](const ReceivedMessage& message) { return !seen.insert(message.id).second; });
      if (messages.empty()) return {};
      inlet.push(batch_of(messages, reading_.shown, format_, earlier));
      if (Clock::system().now() < deadline) continue;
      log::warning("{}: stopped after {}, at half of visibility_timeout", reading_.shown,
                   counted(seen.size(), "message"));
      break;
    }
    return {};
  }

  QueueReading reading_;
  std::shared_ptr<const formats::MessageFormat> format_;
  std::vector<std::string> receipts_;
};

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
    std::vector<std::jthread> threads(HeldMessages::calls_at_once);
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
    while (await_room(inlet, stop) && held_.await_upkeep(stop)) {
      const auto messages =
          WEIR_TRY(reading_.queue->receive(Queue::most_in_a_call, reading_.hidden_for, stop));
      if (messages.empty()) continue;
      Batch batch = batch_of(messages, reading_.shown, format_, received_.fetch_add(std::ssize(messages)));
      batch.ack = held_.hold(receipts_of(messages));
      inlet.push(std::move(batch));
    }
    return {};
  }

  QueueReading reading_;
  std::shared_ptr<const formats::MessageFormat> format_;
  std::atomic<int64_t> received_ = 0;
  HeldMessages held_;
};

}  // namespace

std::unique_ptr<Source> borrow_messages(QueueReading reading,
                                        std::shared_ptr<const formats::MessageFormat> format) {
  return std::make_unique<MessageBorrower>(std::move(reading), std::move(format));
}

std::unique_ptr<Source> read_messages(QueueReading reading,
                                      std::shared_ptr<const formats::MessageFormat> format,
                                      const Context& context) {
  return std::make_unique<MessageReader>(std::move(reading), std::move(format), context);
}

}  // namespace weir::connectors
