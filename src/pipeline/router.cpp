#include "pipeline/router.hpp"

#include <algorithm>

namespace weir::pipeline {
namespace {

// A row whose condition fails is refused for this sink alone, and so counts as matched.
std::span<const Row> select(const config::SinkEndpoint& sink, Batch& batch, std::vector<bool>& matched) {
  Row* const chosen = batch.arena().allocate<Row>(batch.rows.size());
  size_t count = 0;
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    const Result<bool> wanted = sink.when.test(batch.rows[i], config::fresh_scratch());
    if (!wanted) [[unlikely]] {
      batch.refusals.push_back({batch.rows[i], "when: " + wanted.error().message, {}, sink.name});
    } else if (*wanted) {
      chosen[count++] = batch.rows[i];
    }
    if (!matched.empty() && wanted.value_or(true)) matched[i] = true;
  }
  return {chosen, count};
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
  if (batch.lane.is_production()) discard_test_records(batch);
  std::vector<Addressed> parcels;
  if (batch.rows.empty()) return parcels;
  std::vector<bool> matched(all_conditional_ ? batch.rows.size() : 0);
  for (const auto& outlet : outlets_) {
    const config::SinkEndpoint& sink = outlet->endpoint();
    outlet->encode(sink.when ? select(sink, batch, matched) : batch.rows, batch, parcels);
  }
  handle_unmatched(batch, matched);
  return parcels;
}

// The inlet has taken them out already, unless the header appeared only in decoding or in a step.
void Router::discard_test_records(Batch& batch) const {
  const size_t discarded = std::erase_if(batch.rows, [](const Row& row) {
    return !row.envelope->headers.empty() && row.envelope->header(test_run_header) != nullptr;
  });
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

void Router::stop() {
  for (const auto& outlet : outlets_) outlet->stop();
}

}  // namespace weir::pipeline
