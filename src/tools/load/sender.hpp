#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tools/load/flight.hpp"
#include "tools/load/line.hpp"
#include "tools/load/watcher.hpp"

namespace weir::tools::load {

/// Sends flights to one twin, on a thread for each line. An event that is late is sent as soon as there is
/// room, and is still timed from when it was due.
class Sender final : private Receipts {
 public:
  static Result<std::unique_ptr<Sender>> open(const Traffic& traffic, const Context& context);
  explicit Sender(const Context& context);
  ~Sender();

  bool keeps_order() const { return keeps_order_; }

  /// The flight and the watchers must stay until `land`.
  void launch(const Flight& flight, std::span<const std::unique_ptr<Watcher>> watchers);
  /// Gives up on what is not yet sent and confirmed.
  void cut_off() { stop_.request_stop(); }
  bool is_done() const { return working_ == 0; }
  /// Waits until it is done. An error is one that made sending impossible.
  Status land();

  Tally tally() const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };

  Status serve(Line& line, const std::stop_token& stop);
  Range take(size_t room);
  Result<Batch> make(Range range) const;

  void settle(std::span<const uint64_t> sequences, const Status& outcome) override;
  void count_bytes(size_t bytes) override;
  void count_retry(const Error& error) override;

  const Context& context_;
  std::vector<std::unique_ptr<Line>> lines_;
  bool keeps_order_ = true;
  log::Throttle throttle_;

  const Flight* flight_ = nullptr;
  std::span<const std::unique_ptr<Watcher>> watchers_;
  bool makes_all_events_ = false;
  std::stop_source stop_;
  std::atomic<size_t> working_ = 0;
  std::atomic<uint64_t> next_ = 0;  // the index of the first event that no line has taken

  mutable std::mutex mutex_;  // for the next five
  Tally tally_;
  std::unique_ptr<metrics::Histogram> latency_ = std::make_unique<metrics::Histogram>();
  Duration quickest_{};
  uint64_t earlier_misses_ = 0;
  Status failure_;

  std::vector<std::jthread> threads_;
};

}  // namespace weir::tools::load
