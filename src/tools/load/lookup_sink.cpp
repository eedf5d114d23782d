#include "tools/load/lookup_sink.hpp"

#include <algorithm>

namespace weir::tools::load {
namespace {

class LookupSink final : public Sink {
 public:
  LookupSink(std::unique_ptr<Lookup> lookup, const Context& context)
      : lookup_(std::move(lookup)), misses_(context.metrics.counter(misses_metric)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    for (const Row& row : rows) {
      if (row.envelope->key) {
        parcel.messages.push_back({.row = &row, .key = row.envelope->key});
      } else {
        batch.refuse(row, "the event has no key to read; give `key`");
      }
    }
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    std::vector<std::string_view> keys;
    for (const Message* message : messages) keys.push_back(message->key.value_or(""));
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    std::vector<Result<Value>> answers(keys.size());
    arena_.reset();
    const Status fetched = lookup_->fetch(keys, answers, arena_, cancel);
    for (Message* message : messages) {
      const auto& answer = answers[std::ranges::lower_bound(keys, message->key.value_or("")) - keys.begin()];
      // A reader's failure is an error to count: nobody would wait for the store to come back.
      if (!fetched || !answer) {
        message->refuse(fetched ? answer.error().message : fetched.error().message);
      } else if (!answer->present()) {
        misses_.add();
      }
    }
    return {};
  }

 private:
  std::unique_ptr<Lookup> lookup_;
  metrics::Counter& misses_;
  Arena arena_;
};

class LookupSinkSpec final : public config::SinkSpec {
 public:
  LookupSinkSpec(std::shared_ptr<const config::LookupSpec> store, size_t keys_per_request)
      : store_(std::move(store)) {
    url = store_->url;
    limits = {.batch_size = keys_per_request, .in_flight = store_->in_flight};
  }

  Result<std::unique_ptr<Sink>> open(const Context& /*context*/) const override {
    return fatal("a load test reads only twins");
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    std::unique_ptr<Lookup> lookup = WEIR_TRY(store_->open_twin(context));
    if (lookup == nullptr) return nullptr;
    return std::make_unique<LookupSink>(std::move(lookup), context);
  }

 private:
  std::shared_ptr<const config::LookupSpec> store_;
};

}  // namespace

std::shared_ptr<const config::SinkSpec> lookup_sink(std::shared_ptr<const config::LookupSpec> store,
                                                    size_t keys_per_request) {
  return std::make_shared<LookupSinkSpec>(std::move(store), keys_per_request);
}

}  // namespace weir::tools::load
