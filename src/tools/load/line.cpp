#include "tools/load/line.hpp"

#include <algorithm>
#include <array>

#include "base/backoff.hpp"
#include "record/concurrent_sink.hpp"
#include "tools/load/events.hpp"

namespace weir::tools::load {
namespace {

// Few enough to stay in the processor's cache from making them to sending them.
constexpr size_t most_events_at_once = 4096;

struct Shipment {
  Shipment(Batch events, const Sink& sink, Receipts& receipts) : batch(std::move(events)) {
    sink.encode(batch.rows, batch, parcel);
    size_t bytes = 0;
    messages.reserve(parcel.messages.size());
    for (Message& message : parcel.messages) {
      messages.push_back(&message);
      bytes += message.body.value_or("").size();
    }
    receipts.count_bytes(bytes);
  }

  Batch batch;
  Parcel parcel;
  std::vector<Message*> messages;
};

void settle_refusals(const Batch& batch, Receipts& receipts) {
  for (const Refusal& refusal : batch.refusals)
    receipts.settle(std::array{sequence_of(refusal.row)}, bad_record("{}", refusal.reason));
}

/// For a sink that writes many events in one call. A store that is unavailable is retried, as a real producer
/// would, and the wait shows in the latency.
class BlockingLine final : public Line {
 public:
  BlockingLine(std::unique_ptr<Sink> sink, size_t batch_size, Receipts& receipts)
      : sink_(std::move(sink)), batch_size_(std::min(batch_size, most_events_at_once)), receipts_(receipts) {}

  size_t room() const override { return batch_size_; }

  Status send(Batch batch, const std::stop_token& cancel) override {
    Shipment shipment(std::move(batch), *sink_, receipts_);
    Status outcome = retry(cancel, [&] {
      std::erase_if(shipment.messages,
                    [](const Message* one) { return one->state != Message::State::pending; });
      return shipment.messages.empty() ? Status() : sink_->write(shipment.messages, cancel);
    });
    uncommitted_ = true;
    if (outcome) outcome = commit_if_due(cancel);
    settle(shipment, outcome);
    return outcome;
  }

  Status wait(Instant until, const std::stop_token& cancel) override {
    if (uncommitted_) until = std::clamp(sink_->commit_due().value_or(until), Instant(), until);
    // Events gather for a moment, or a high rate would be spent on writes of one or two.
    sleep_for(std::max<Duration>(until - Clock::system().now(), std::chrono::microseconds(250)), cancel);
    return commit_if_due(cancel);
  }

  Status finish(const std::stop_token& cancel) override { return uncommitted_ ? commit(cancel) : Status(); }

 private:
  Status retry(const std::stop_token& cancel, FunctionRef<Status()> attempt) {
    for (Backoff backoff;;) {
      Status status = attempt();
      if (status || status.error().kind != ErrorKind::unavailable || cancel.stop_requested()) return status;
      receipts_.count_retry(status.error());
      if (!sleep_for(backoff.next(), cancel)) return status;
    }
  }

  Status commit_if_due(const std::stop_token& cancel) {
    const bool due = uncommitted_ && sink_->commit_due().value_or(Instant::max()) <= Clock::system().now();
    return due ? commit(cancel) : Status();
  }

  Status commit(const std::stop_token& cancel) {
    uncommitted_ = false;
    return retry(cancel, [&] { return sink_->commit(cancel); });
  }

  // A message can stand for several rows, so the rest is found by leaving out the refused.
  void settle(Shipment& shipment, const Status& outcome) {
    Batch& batch = shipment.batch;
    for (Message& message : shipment.parcel.messages) {
      if (message.state == Message::State::refused) batch.refuse(*message.row, std::move(*message.reason));
    }
    settle_refusals(batch, receipts_);
    const auto number = [](const Refusal& refusal) { return sequence_of(refusal.row); };
    std::ranges::sort(batch.refusals, {}, number);
    sequences_.clear();
    for (const Row& row : batch.rows) {
      if (!std::ranges::binary_search(batch.refusals, sequence_of(row), {}, number))
        sequences_.push_back(sequence_of(row));
    }
    receipts_.settle(sequences_, outcome);
  }

  const std::unique_ptr<Sink> sink_;
  const size_t batch_size_;
  Receipts& receipts_;
  std::vector<uint64_t> sequences_;
  bool uncommitted_ = false;
};

/// Each request is answered by itself, and one that fails is an error and is not repeated.
class ConcurrentLine final : public Line {
 public:
  ConcurrentLine(std::unique_ptr<Sink> sink, ConcurrentSink& requests, size_t connections, Receipts& receipts)
      : requests_(requests), connections_(connections), receipts_(receipts), sink_(std::move(sink)) {}

  size_t room() const override { return connections_ - under_way_; }

  Status send(Batch batch, const std::stop_token& /*cancel*/) override {
    const Shipment shipment(std::move(batch), *sink_, receipts_);
    settle_refusals(shipment.batch, receipts_);
    for (const Message* message : shipment.messages) {
      ++under_way_;
      requests_.start(*message, [this, sequence = sequence_of(*message->row)](const Status& outcome) {
        --under_way_;
        receipts_.settle({&sequence, 1}, outcome);
      });
    }
    return {};
  }

  Status wait(Instant until, const std::stop_token& cancel) override {
    requests_.wait(until, cancel);
    return {};
  }

  Status finish(const std::stop_token& cancel) override {
    while (under_way_ > 0) requests_.wait(Instant::max(), cancel);
    return {};
  }

 private:
  ConcurrentSink& requests_;
  const size_t connections_;
  Receipts& receipts_;
  size_t under_way_ = 0;
  const std::unique_ptr<Sink> sink_;
};

}  // namespace

std::unique_ptr<Line> Line::over(std::unique_ptr<Sink> sink, size_t batch_size, size_t connections,
                                 Receipts& receipts) {
  if (auto* requests = dynamic_cast<ConcurrentSink*>(sink.get()))
    return std::make_unique<ConcurrentLine>(std::move(sink), *requests, connections, receipts);
  return std::make_unique<BlockingLine>(std::move(sink), batch_size, receipts);
}

}  // namespace weir::tools::load
