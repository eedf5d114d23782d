#include "tools/verify/reading.hpp"

#include "connectors/changes/feed.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "pipeline/captured_run.hpp"
#include "pipeline/dead_letter.hpp"
#include "pipeline/services.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::verify {
namespace {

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

struct InterceptingSpec final : config::SinkSpec {
  InterceptingSpec(const config::SinkSpec& sink, InterceptingSink::Encode given)
      : real(sink), encode(std::move(given)) {
    limits.batch_size = sink.limits.batch_size;
    limits.rate = sink.limits.rate;
  }
  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    return std::make_unique<InterceptingSink>(WEIR_TRY(real.open(context)), encode);
  }

  const config::SinkSpec& real;
  InterceptingSink::Encode encode;
};

std::string_view json_of(Value body, Arena& arena) {
  thread_local Buffer json;
  json.clear();
  write_json(body, json, arena);
  return arena.copy(json.view());
}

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
      documents.push_back(
          {message.key.value_or(""), as_bytes ? message.body : json_of(message.row->body, encoded.arena)});
    }
    take(documents);
  };
  const auto note_rejected = [&](Value letter) {
    Batch batch;
    Result<Row> row = pipeline::restore_dead_letter(letter, batch);
    if (!row) return;
    const auto key = connectors::message_key(*target_.sink.spec, *row, batch.arena());
    if (key && *key) take(std::array{Document{**key}});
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
      documents.push_back({row.envelope->key.value_or(""),
                           as_bytes ? row.body.content(batch.arena()) : json_of(row.body, batch.arena())});
    }
    take(documents);
  };
  pipeline::Definition run{.source = {target_.reader}};
  run.sinks = {{std::make_shared<InterceptingSpec>(*target_.sink.spec, encode), target_.sink.name}};
  return pipeline::run_apart(std::move(run), [](Value) {}, workers_);
}

Status Reading::repair(const std::function<bool(std::string_view key)>& wanted,
                       FunctionRef<std::vector<std::string_view>()> extra) const {
  const config::SinkSpec& spec = *target_.sink.spec;
  metrics::Registry metrics;
  const pipeline::Services services{.workers = workers_, .metrics = metrics};
  pipeline::Contexts contexts(services, converter_.name, Lane::production(), Publishing::as_it_goes);
  const std::unique_ptr<Sink> sink = WEIR_TRY(spec.open(contexts.add(target_.sink.name)));
  auto& guarded = dynamic_cast<connectors::GuardedSink&>(*sink);

  const auto encode = [&](const Sink* real, std::span<const Row> rows, Batch& batch, Parcel& parcel) {
    std::vector<Row> chosen;
    for (const Row& row : rows) {
      const auto key = connectors::message_key(spec, row, batch.arena());
      if (key && *key && wanted(**key)) chosen.push_back(row);
    }
    real->encode(batch.arena().copy<Row>(chosen), batch, parcel);
  };
  Version taken;
  const uint32_t generation = WEIR_TRY(guarded.generation({}));
  WEIR_TRY(pipeline::run_apart(
      snapshot_into(std::make_shared<InterceptingSpec>(spec, encode), generation, taken), [](Value) {},
      workers_));
  const std::vector<std::string_view> keys = extra();
  constexpr size_t keys_at_once = 1000;
  for (size_t at = 0; at < keys.size(); at += keys_at_once)
    WEIR_TRY(guarded.erase(std::span(keys).subspan(at, std::min(keys_at_once, keys.size() - at)), taken, {}));
  return {};
}

}  // namespace weir::tools::verify
