#include "pipeline/letter_sink.hpp"

namespace weir::pipeline {
namespace {

class LetterSink final : public Sink {
 public:
  explicit LetterSink(const LetterHandler& handler) : handler_(handler) {}

  void encode(std::span<const Row> rows, Batch&, Parcel& parcel) const override {
    for (const Row& row : rows) parcel.messages.push_back({.row = &row});
  }

  Status write(std::span<Message* const> messages, const std::stop_token&) override {
    std::vector<Value> letters;
    letters.reserve(messages.size());
    for (const Message* message : messages) letters.push_back(message->row->body);
    return handler_(letters);
  }

 private:
  const LetterHandler& handler_;
};

class LetterSinkSpec final : public config::SinkSpec {
 public:
  explicit LetterSinkSpec(LetterHandler handler) : handler_(std::move(handler)) {}

  Result<std::unique_ptr<Sink>> open(const Context&) const override {
    return std::make_unique<LetterSink>(handler_);
  }
  // Each letter names its lane.
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override { return open(context); }

 private:
  LetterHandler handler_;
};

}  // namespace

std::shared_ptr<const config::SinkSpec> letter_sink(LetterHandler handler) {
  return std::make_shared<LetterSinkSpec>(std::move(handler));
}

}  // namespace weir::pipeline
