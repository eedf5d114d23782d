#include "pipeline/router.hpp"

#include <algorithm>
#include "connectors/changes/change.hpp"
#include "pipeline/changes.hpp"

namespace weir::pipeline {
namespace {

// A row whose condition fails is refused for this sink alone, and so counts as matched.
std::span<const Row> select(const config::SinkEndpoint& sink, Batch& batch, std::vector<bool>& matched) {
  const ChangeRoute route(*sink.spec, batch.lane);
  Row* const chosen = batch.arena().allocate<Row>(batch.rows.size());
  size_t count = 0;
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    const Row& row = batch.rows[i];
    const bool is_change = connectors::is_change(row);
    const bool is_judged = sink.when && (row.body.present() || !is_change);
    const Result<bool> wanted = is_judged ? sink.when.test(row, config::fresh_scratch()) : route.takes(row);
    const bool vanishes = is_judged && is_change && route.is_keyed();
    if (!wanted) [[unlikely]] {
      batch.refusals.push_back({row, "when: " + wanted.error().message, {}, sink.name});
    } else if (*wanted) {
      chosen[count++] = row;
    } else if (vanishes) {
      chosen[count++] = {Value(), row.record, row.envelope};
    }
    if (!matched.empty() && (wanted.value_or(true) || vanishes || !is_judged)) matched[i] = true;
  }
  return {chosen, count};
}

void mark_with_run(Batch& batch) {
  const Header mark{test_run_header, batch.arena().copy(batch.lane.run())};
  for (Row& row : batch.rows) {
    if (test_run_of(*row.envelope)) continue;
    const size_t count = row.envelope->headers.size();
    auto* headers = batch.arena().allocate<Header>(count + 1);
    *std::ranges::copy(row.envelope->headers, headers).out = mark;
    Envelope* marked = batch.arena().make(*row.envelope);
    marked->headers = {headers, count + 1};
    row.envelope = marked;
  }
}

}  // namespace

Status Router::open(Rejections& rejections, const Rejections::Fail& fail) {
  for (const config::SinkEndpoint& sink : pipeline_.sinks) {
    const SinkWriter::Listener listener{
        .refused =
            [&](std::vector<Refusal> refusals, const Ack& ack, const Receipt& receipt) {
              for (Refusal& refusal : refusals) refusal.component = sink.name;
              rejections.reject(refusals, ack, receipt);
            },
        .failed = fail};
    outlets_.push_back(WEIR_TRY(Outlet::open(sink, contexts_.add(sink.name), listener)));
    all_conditional_ &= static_cast<bool>(sink.when);
  }
  return {};
}

std::vector<Addressed> Router::encode(Batch& batch) {
  keep_to_lane(batch);
  std::vector<Addressed> parcels;
  if (batch.rows.empty()) return parcels;
  std::vector<bool> matched(all_conditional_ ? batch.rows.size() : 0);
  const bool has_tombstones =
      std::ranges::any_of(batch.rows, [](const Row& row) { return !row.body.present(); });
  for (const auto& outlet : outlets_) {
    const config::SinkEndpoint& sink = outlet->endpoint();
    outlet->encode(sink.when || has_tombstones ? select(sink, batch, matched) : batch.rows, batch, parcels);
  }
  handle_unmatched(batch, matched);
  return parcels;
}

// The inlet has taken other lanes' records out already, unless the header appeared only in decoding or in a
// step. A test record that came without the header, or lost it, gets it here.
void Router::keep_to_lane(Batch& batch) const {
  const Lane& lane = batch.lane;
  const size_t discarded = std::erase_if(batch.rows, [&](const Row& row) {
    const std::optional<std::string_view> run = test_run_of(*row.envelope);
    return run && (lane.is_production() || *run != lane.run());
  });
  if (!lane.is_production()) mark_with_run(batch);
  if (discarded > 0) records_counter(contexts_.metrics_of(router_name), outcome::discarded).add(discarded);
}

void Router::handle_unmatched(Batch& batch, const std::vector<bool>& matched) const {
  size_t filtered = 0;
  for (size_t i = 0; i < matched.size(); ++i) {
    if (matched[i]) continue;
    if (pipeline_.unmatched_are_filtered) {
      ++filtered;
    } else {
      batch.refusals.push_back({batch.rows[i],
                                "it matches no sink's `when`; to drop such records, add a filter step",
                                {},
                                std::string(router_name)});
    }
  }
  if (filtered > 0) records_counter(contexts_.metrics_of(router_name), outcome::filtered).add(filtered);
}

bool Router::wait_until_written(const std::stop_token& cancel) {
  return std::ranges::all_of(outlets_,
                             [&](const auto& outlet) { return outlet->wait_until_written(cancel); });
}

bool Router::commit(bool complete, const std::stop_token& cancel) {
  return std::ranges::all_of(outlets_, [&](const auto& outlet) { return outlet->commit(complete, cancel); });
}

void Router::cancel() {
  for (const auto& outlet : outlets_) outlet->cancel();
}

void Router::stop() {
  for (const auto& outlet : outlets_) outlet->stop();
}

}  // namespace weir::pipeline
