#include "pipeline/captured_run.hpp"

#include <mutex>

#include "connectors/stores/keyed_rows.hpp"
#include "pipeline/letter_sink.hpp"
#include "pipeline/pipeline.hpp"

namespace weir::pipeline {
namespace {

struct SharedCapture {
  Capture& capture;
  std::mutex mutex;
};

class CapturedSink final : public Sink {
 public:
  CapturedSink(const config::SinkSpec& spec, std::string name, SharedCapture& shared)
      : spec_(spec), name_(std::move(name)), shared_(shared) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    for (const Row& row : rows) {
      auto key = connectors::message_key(spec_, row, parcel.arena);
      if (key) {
        parcel.messages.push_back({.row = &row, .key = *key});
      } else {
        batch.refuse(row, std::move(key.error().message));
      }
    }
  }

  Status write(std::span<Message* const> messages, const std::stop_token&) override {
    const std::scoped_lock lock(shared_.mutex);
    for (const Message* message : messages) shared_.capture.output(name_, *message->row, message->key);
    return {};
  }

 private:
  const config::SinkSpec& spec_;
  const std::string name_;
  SharedCapture& shared_;
};

class CapturedSinkSpec final : public config::SinkSpec {
 public:
  CapturedSinkSpec(const config::SinkSpec& real, SharedCapture& shared) : shared_(shared) { key = real.key; }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    return std::make_unique<CapturedSink>(*this, context.component, shared_);
  }
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override { return open(context); }

 private:
  SharedCapture& shared_;
};

}  // namespace

Status run_captured(Definition pipeline, Capture& capture, Workers& workers, const std::stop_token& cancel,
                    const Lane& lane) {
  SharedCapture shared{capture};
  for (config::SinkEndpoint& sink : pipeline.sinks)
    sink.spec = std::make_shared<CapturedSinkSpec>(*sink.spec, shared);
  return run_apart(
      std::move(pipeline),
      [&](Value letter) {
        const std::scoped_lock lock(shared.mutex);
        capture.dead_letter(letter);
      },
      workers, cancel, lane);
}

Status run_apart(Definition pipeline, FunctionRef<void(Value letter)> dead_letter, Workers& workers,
                 const std::stop_token& cancel, const Lane& lane) {
  pipeline.dead_letters.reset();
  pipeline.stops_when_failing = false;
  pipeline.name.clear();  // so that it does not log what it rejects

  metrics::Registry metrics;
  const Services services{.workers = workers,
                          .metrics = metrics,
                          .dead_letters = letter_sink([&](std::span<const Value> letters) {
                            for (const Value letter : letters) dead_letter(letter);
                            return Status();
                          }),
                          .store_name = "a captured run, which has no state store"};
  const auto running =
      WEIR_TRY(Pipeline::open(std::make_shared<const Definition>(std::move(pipeline)), services, lane));
  running->start();
  const std::stop_callback on_cancel(cancel, [&] { running->abandon(); });
  return running->wait();
}

}  // namespace weir::pipeline
