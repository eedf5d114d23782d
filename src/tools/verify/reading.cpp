#include "tools/verify/reading.hpp"

#include <mutex>
#include <ranges>
#include <set>

#include "connectors/changes/change.hpp"
#include "connectors/changes/feed.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "pipeline/captured_run.hpp"
#include "pipeline/dead_letter.hpp"
#include "pipeline/services.hpp"
#include "record/json_text.hpp"

namespace weir::tools::verify {
namespace {

using connectors::GuardedSink;
using State = Reading::Document::State;
using Holding = connectors::GuardedTarget::Holding;

struct SnapshotSpec final : config::SourceSpec {
  SnapshotSpec(const config::SourceSpec& source, uint32_t of_generation, Version& taken_at)
      : feed(dynamic_cast<const connectors::ChangeFeed&>(source)),
        generation(of_generation),
        taken(taken_at) {
    url = source.url;
  }
  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    return feed.open_snapshot(context, generation, taken);
  }

  const connectors::ChangeFeed& feed;
  uint32_t generation;
  Version& taken;
};

/// Does its work on the workers, as it encodes. What `encode` adds to the parcel goes to the real sink.
class InterceptingSink final : public Sink {
 public:
  using Encode = std::function<void(const Sink* real, std::span<const Row>, Batch&, Parcel&)>;

  InterceptingSink(std::unique_ptr<Sink> real, const Encode& encode)
      : real_(std::move(real)), encode_(encode) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    encode_(real_.get(), rows, batch, parcel);
  }
  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    return real_->write(messages, cancel);
  }

 private:
  std::unique_ptr<Sink> real_;
  const Encode& encode_;
};

struct InterceptingSpec final : config::SinkSpec, connectors::ChangeTarget {
  InterceptingSpec(const config::SinkSpec& sink, InterceptingSink::Encode given)
      : real(sink), encode(std::move(given)) {
    limits.batch_size = sink.limits.batch_size;
    limits.rate = sink.limits.rate;
    ignore_deletes = dynamic_cast<const ChangeTarget&>(sink).ignore_deletes;
  }
  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    std::unique_ptr<Sink> sink = WEIR_TRY(real.open(context));
    if (pinned != nullptr) dynamic_cast<GuardedSink&>(*sink).write_at(*pinned);
    return std::make_unique<InterceptingSink>(std::move(sink), encode);
  }

  const config::SinkSpec& real;
  InterceptingSink::Encode encode;
  const GuardedSink::Stamps* pinned = nullptr;
};

}  // namespace

pipeline::Definition Reading::snapshot_into(std::shared_ptr<config::SinkSpec> sink, uint32_t generation,
                                            Version& taken) const {
  pipeline::Definition run = converter_;
  run.source.spec = std::make_shared<SnapshotSpec>(*converter_.source.spec, generation, taken);
  run.sinks = {{std::move(sink), target_.sink.name, target_.sink.when}};
  run.unmatched_are_filtered = true;
  return run;
}

Status Reading::read_source(const Take& take) const {
  const bool as_bytes = target_.guarded->holding() == Holding::bytes;
  const auto encode = [&](const Sink* real, std::span<const Row> rows, Batch& batch, Parcel&) {
    Parcel encoded;
    real->encode(rows, batch, encoded);
    std::vector<Document> documents;
    documents.reserve(encoded.messages.size());
    for (const Message& message : encoded.messages) {
      const Row& row = *message.row;
      Document& document = documents.emplace_back(message.key.value_or(""));
      document.version = row.envelope->version.value_or(Version());
      if (connectors::erases(row)) {
        document.state =
            connectors::clearing_of(row) == connectors::Clearing::none ? State::absent : State::truncate;
      } else {
        document.content = as_bytes ? message.body.value_or("") : json_text(row.body, encoded.arena);
      }
    }
    take(documents);
  };
  const auto note_rejected = [&](Value letter) {
    Batch batch;
    Result<Row> row = pipeline::restore_dead_letter(letter, batch);
    if (!row) return;
    const auto key = connectors::message_key(*target_.sink.spec, *row, batch.arena());
    if (key && *key)
      take(std::array{Document{**key, State::rejected, {}, row->envelope->version.value_or(Version())}});
  };
  Version taken;
  return pipeline::run_apart(
      snapshot_into(std::make_shared<InterceptingSpec>(*target_.sink.spec, encode), 0, taken), note_rejected,
      workers_);
}

Status Reading::read_target(const Take& take) const {
  const bool as_bytes = target_.guarded->holding() == Holding::bytes;
  const auto encode = [&](const Sink*, std::span<const Row> rows, Batch& batch, Parcel&) {
    std::vector<Document> documents;
    for (const Row& row : rows) {
      documents.push_back({row.envelope->key.value_or(""), State::present,
                           as_bytes ? row.body.content(batch.arena()) : json_text(row.body, batch.arena())});
    }
    take(documents);
  };
  pipeline::Definition run{.source = {target_.reader}};
  run.sinks = {{std::make_shared<InterceptingSpec>(*target_.sink.spec, encode), target_.sink.name}};
  return pipeline::run_apart(std::move(run), [](Value) {}, workers_);
}

Status Reading::with_sink(FunctionRef<Status(GuardedSink&)> work) const {
  metrics::Registry metrics;
  const pipeline::Services services{.workers = workers_, .metrics = metrics};
  pipeline::Contexts contexts(services, converter_.name, Lane::production(), Publishing::as_it_goes);
  const std::unique_ptr<Sink> sink = WEIR_TRY(target_.sink.spec->open(contexts.add(target_.sink.name)));
  return work(dynamic_cast<GuardedSink&>(*sink));
}

Result<Reading::Pins> Reading::pin(std::span<const std::string_view> keys) const {
  Result<Pins> pinned;
  WEIR_TRY(with_sink([&](GuardedSink& guarded) {
    pinned = guarded.pin(keys, {});
    return Status();
  }));
  return pinned;
}

Status Reading::repair(const Repairs& repairs, const Pins* pinned) const {
  return with_sink([&](GuardedSink& guarded) { return repair_through(guarded, repairs, pinned); });
}

Status Reading::repair_through(GuardedSink& guarded, const Repairs& repairs, const Pins* pinned) const {
  const config::SinkSpec& spec = *target_.sink.spec;
  const bool pins = pinned != nullptr;
  std::mutex mutex;
  std::set<std::string_view> extra;
  for (const auto& [key, version] : repairs) {
    if (!version) extra.insert(key);
  }
  const auto encode = [&](const Sink* real, std::span<const Row> rows, Batch& batch, Parcel& parcel) {
    std::vector<Row> chosen;
    for (const Row& row : rows) {
      const auto key = connectors::message_key(spec, row, batch.arena());
      const auto repair = key && *key && !connectors::erases(row) ? repairs.find(**key) : repairs.end();
      // A topic's other versions of the document are older, or left to the converter.
      if (repair == repairs.end() || (reads_a_topic() && repair->second != row.envelope->version)) continue;
      chosen.push_back(row);
      const std::scoped_lock lock(mutex);
      extra.erase(repair->first);
    }
    real->encode(batch.arena().copy<Row>(chosen), batch, parcel);
  };
  const auto writer = std::make_shared<InterceptingSpec>(spec, encode);
  writer->pinned = pinned;
  Version taken;
  const uint32_t generation = pins ? 0 : WEIR_TRY(guarded.generation({}));
  WEIR_TRY(pipeline::run_apart(snapshot_into(writer, generation, taken), [](Value) {}, workers_));

  constexpr size_t keys_at_once = 1000;
  for (const auto some : std::views::chunk(extra, pins ? 1 : keys_at_once)) {
    const std::vector erased(std::from_range, some);
    WEIR_TRY(pins ? guarded.erase_at(erased[0], pinned->find(erased[0])->second, {})
                  : guarded.erase(erased, taken, {}));
  }
  return {};
}

}  // namespace weir::tools::verify
