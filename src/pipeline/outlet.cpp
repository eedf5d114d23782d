#include "pipeline/outlet.hpp"

#include <algorithm>
#include <cmath>

#include "connectors/changes/target.hpp"
#include "connectors/changes/twin_guard.hpp"
#include "connectors/stores/keyed_rows.hpp"

namespace weir::pipeline {
namespace {

// A limited rate is spread over ten writes a second, not spent in one.
size_t largest_write(const config::SinkLimits& limits) {
  if (!limits.rate) return limits.batch_size;
  return static_cast<size_t>(std::min(static_cast<double>(limits.batch_size), std::ceil(*limits.rate / 10)));
}

size_t size_of(const Parcel& parcel) {
  return (parcel.messages.capacity() * sizeof(Message)) + parcel.arena.size() + parcel.bytes.capacity() +
         parcel.attachment_bytes;
}

bool has_single_rows(const Parcel& parcel) {
  return std::ranges::any_of(parcel.messages, [](const Message& message) { return message.row != nullptr; });
}

}  // namespace

Outlet::Outlet(const config::SinkEndpoint& endpoint, const Context& context)
    : endpoint_(endpoint),
      context_(context),
      batch_size_(largest_write(endpoint.spec->limits)),
      pace_(endpoint.spec->limits.rate),
      errors_(context) {}

Result<std::unique_ptr<Outlet>> Outlet::open(const config::SinkEndpoint& endpoint, const Context& context,
                                             const SinkWriter::Listener& listener) {
  auto outlet = std::make_unique<Outlet>(endpoint, context);
  const config::SinkSpec& spec = *endpoint.spec;
  for (size_t i = 0; i < spec.limits.in_flight; ++i) {
    std::unique_ptr<Sink> sink =
        WEIR_TRY(context.lane.is_production() ? spec.open(context) : spec.open_twin(context));
    if (sink == nullptr) break;
    if (!context.lane.is_production() && dynamic_cast<const connectors::GuardedTarget*>(&spec) != nullptr)
      sink = connectors::guarding_twin(std::move(sink));
    outlet->writers_.push_back(std::make_unique<SinkWriter>(std::move(sink), context, outlet->batch_size_,
                                                            outlet->pace_, outlet->errors_, listener));
  }
  return outlet;
}

void Outlet::encode(std::span<const Row> rows, Batch& batch, std::vector<Addressed>& out) {
  if (writers_.empty()) {
    records_counter(context_.metrics, outcome::discarded).add(rows.size());
    return;
  }
  if (writers_.size() == 1) {
    encode_for(*writers_.front(), rows, batch, out);
    return;
  }
  // Rows with one key share a connection. The others take turns, a write's worth at a time.
  std::vector<std::vector<Row>> shares(writers_.size());
  const size_t first_turn =
      next_writer_.fetch_add((rows.size() / batch_size_) + (rows.size() % batch_size_ != 0 ? 1 : 0));
  for (size_t i = 0; i < rows.size(); ++i) {
    // A tombstone has no fields, but must not overtake its upsert.
    const Result<Value> given = connectors::store_key(*endpoint_.spec, rows[i], batch.arena());
    auto key = rows[i].envelope->key;
    if (given && given->present()) key = connectors::key_text(*given, batch.arena());
    const size_t choice = key ? std::hash<std::string_view>{}(*key) : first_turn + (i / batch_size_);
    shares[choice % shares.size()].push_back(rows[i]);
  }
  for (size_t i = 0; i < shares.size(); ++i) {
    encode_for(*writers_[i], batch.arena().copy<Row>(shares[i]), batch, out);
  }
}

void Outlet::encode_for(SinkWriter& writer, std::span<const Row> rows, Batch& batch,
                        std::vector<Addressed>& out) const {
  const size_t earlier_refusals = batch.refusals.size();
  // The writer can cut between messages only, so a sink that puts many rows in one gets a write's worth at a
  // time.
  for (size_t slice = batch_size_; !rows.empty();) {
    const std::span<const Row> some = rows.first(std::min(slice, rows.size()));
    rows = rows.subspan(some.size());
    auto parcel = std::make_unique<Parcel>();
    writer.sink().encode(some, batch, *parcel);
    if (has_single_rows(*parcel)) slice = rows.size();
    if (!parcel->messages.empty()) out.push_back({&writer, std::move(parcel), writer.ages().times_of(some)});
  }
  for (Refusal& refusal : std::span(batch.refusals).subspan(earlier_refusals))
    refusal.component = endpoint_.name;
}

bool Outlet::wait_until_written(const std::stop_token& cancel) {
  return std::ranges::all_of(writers_,
                             [&](const auto& writer) { return writer->wait_until_written(cancel); });
}

bool Outlet::commit(bool complete, const std::stop_token& cancel) {
  return std::ranges::all_of(writers_, [&](const auto& writer) { return writer->commit(complete, cancel); });
}

void Outlet::cancel() {
  for (const auto& writer : writers_) writer->cancel();
}

void Outlet::stop() {
  for (const auto& writer : writers_) writer->stop();
}

void send(std::vector<Addressed> parcels, const std::shared_ptr<const void>& rows, const Ack& ack,
          const Receipt& receipt, Budget& budget, size_t account) {
  for (auto& [writer, parcel, sent] : parcels) {
    Budget::Lease lease(budget, account, size_of(*parcel));
    auto owner = has_single_rows(*parcel) ? rows : nullptr;
    writer->push(
        {std::move(parcel), std::move(lease), std::move(owner), ack.share(), receipt, std::move(sent)});
  }
}

size_t bytes_of(std::span<const Addressed> parcels) {
  size_t bytes = 0;
  for (const Addressed& addressed : parcels) bytes += size_of(*addressed.parcel);
  return bytes;
}

bool point_into_batch(std::span<const Addressed> parcels) {
  return std::ranges::any_of(parcels,
                             [](const Addressed& addressed) { return has_single_rows(*addressed.parcel); });
}

}  // namespace weir::pipeline
