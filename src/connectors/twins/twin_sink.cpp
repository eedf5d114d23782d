#include "connectors/twins/twin_sink.hpp"

#include <functional>

namespace weir::connectors {
namespace {

class TwinSink final : public Sink {
 public:
  using Stamp = std::function<void(Row&, Arena&)>;

  TwinSink(std::unique_ptr<Sink> sink, Stamp stamp) : sink_(std::move(sink)), stamp_(std::move(stamp)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    const std::span<Row> stamped = batch.arena().copy<Row>(rows);
    for (Row& row : stamped) stamp_(row, batch.arena());
    sink_->encode(stamped, batch, parcel);
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    return sink_->write(messages, cancel);
  }
  std::optional<Instant> commit_due() const override { return sink_->commit_due(); }
  Status commit(const std::stop_token& cancel) override { return sink_->commit(cancel); }

 private:
  std::unique_ptr<Sink> sink_;
  Stamp stamp_;
};

}  // namespace

std::unique_ptr<Sink> stamping_rows(std::unique_ptr<Sink> sink, const Lane& lane, const StampNames& names) {
  return std::make_unique<TwinSink>(std::move(sink), [run = lane.run(), names](Row& row, Arena& arena) {
    row.body = with_stamps(row, run, names, arena);
  });
}

std::unique_ptr<Sink> stamping_headers(std::unique_ptr<Sink> sink, const Lane& lane) {
  return std::make_unique<TwinSink>(std::move(sink), [run = lane.run()](Row& row, Arena& arena) {
    if (!test_run_of(*row.envelope)) row.envelope = Unstamped{.stamps = {run}}.restore(row.envelope, arena);
  });
}

}  // namespace weir::connectors
