#include "connectors/http/results.hpp"

#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

class ResultSink final : public Sink {
 public:
  explicit ResultSink(std::shared_ptr<Results> results) : results_(std::move(results)) {}

  void encode(std::span<const Row> rows, Batch& /*batch*/, Parcel& parcel) const override {
    thread_local Buffer line;
    for (const Row& row : rows) {
      line.clear();
      write_json(row.body, line, config::fresh_scratch());
      line.push_back('\n');
      parcel.messages.push_back(
          {.body = parcel.arena.copy(line.view()), .attachment = parcel.arena.make(row.record->position)});
    }
  }

  Status write(std::span<Message* const> messages, const std::stop_token& /*cancel*/) override {
    results_->add(messages);
    return {};
  }

 private:
  std::shared_ptr<Results> results_;
};

struct ResultSinkSpec final : config::SinkSpec {
  Result<std::unique_ptr<Sink>> open(const Context& /*context*/) const override {
    return std::make_unique<ResultSink>(results);
  }
  // A test request's results go back to its own sender.
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override { return open(context); }

  std::shared_ptr<Results> results;
};

}  // namespace

void Results::add(std::span<Message* const> messages) {
  const std::scoped_lock lock(mutex_);
  for (const Message* message : messages)
    lines_[*static_cast<const int64_t*>(message->attachment)] += message->body.value_or("");
}

std::string Results::take(int64_t before, int64_t last) {
  std::string all;
  const std::scoped_lock lock(mutex_);
  for (auto next = lines_.upper_bound(before); next != lines_.end() && next->first <= last;
       next = lines_.erase(next)) {
    if (all.empty()) {
      all = std::move(next->second);
    } else {
      all += next->second;
    }
  }
  return all;
}

std::shared_ptr<const config::SinkSpec> results_sink(std::shared_ptr<Results> results,
                                                     const config::Url& url) {
  auto spec = std::make_shared<ResultSinkSpec>();
  spec->url = {.scheme = "reply", .shown = "the reply of " + url.shown, .node = url.node};
  spec->results = std::move(results);
  return spec;
}

}  // namespace weir::connectors
