#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "pipeline/observer.hpp"
#include "tools/load/ledger.hpp"
#include "tools/load/plan.hpp"

namespace weir::tools::load {

/// Follows one watch's twin, and enters what it sees in a ledger. Any thread may call it.
class Watcher {
 public:
  Watcher(const Watch& watch, Lane lane);

  /// Returns once its position is fixed.
  Status start(const pipeline::Services& services, const std::stop_token& cancel);
  /// Fails if the twin can no longer be read.
  Status health();

  const Watch& watch() const { return watch_; }
  /// Whether it must also be told of the events of other generators.
  bool needs_all_events() const { return overwrites_ || watch_.match; }
  Result<uint32_t> outputs_of(const Row& event) const;

  /// Starts new accounts. The flights must stay until the next call, or `close_books`.
  void open_books(std::span<const Flight> flights, Duration patience);
  void close_books();
  Tally tally() const;

  /// Call it before they are sent.
  Status expect(std::span<const Row> events);
  /// Their sending has ended.
  void settle(std::span<const uint64_t> sequences, bool delivered);

 private:
  Status add_keys(const Row& event, std::vector<uint64_t>& keys) const;
  void observe(Batch& batch);
  Status enter(const Row& output, Instant now);
  Result<Instant> time_of(const Row& output, Instant now) const;

  const Watch& watch_;
  const Lane lane_;
  const metrics::Gauge* resolution_ms_ = nullptr;
  bool overwrites_ = false;
  mutable std::mutex mutex_;
  std::optional<Ledger> ledger_;
  std::span<const Flight> flights_;
  std::unique_ptr<pipeline::Observer> observer_;  // last, as its thread uses the rest
};

}  // namespace weir::tools::load
