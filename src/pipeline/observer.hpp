#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "config/endpoint.hpp"
#include "pipeline/services.hpp"
#include "record/error_log.hpp"

namespace weir::pipeline {

/// A source as a bystander reads it: without the options that would join a consumer group, commit offsets or
/// move files, so that a pipeline's own `from:` can be pasted in.
Result<std::shared_ptr<const config::SourceSpec>> parse_observed(const config::Node& endpoint,
                                                                 config::Scope& scope);

/// The endpoint with one option set.
config::Node with_option(const config::Node& endpoint, const char* name, const char* value);

/// Reads a source on one thread of its own and shows each batch, decoded, as soon as it comes. Unlike a
/// pipeline it has no queue, and keeps the records of all lanes together.
class Observer final : private Inlet {
 public:
  using Listener = std::function<void(Batch&)>;

  /// In a test lane it follows the twin, and is null if there is none. `name` is for logs and metrics.
  /// With `helpers`, batches are shown on several threads at once and in no order.
  static Result<std::unique_ptr<Observer>> start(std::shared_ptr<const config::SourceSpec> spec,
                                                 const Services& services, const Lane& lane,
                                                 std::string_view name, Listener listener,
                                                 Workers* helpers = nullptr);
  Observer(std::shared_ptr<const config::SourceSpec> spec, const Services& services, const Lane& lane,
           std::string_view name, Listener listener);

  /// Waits until the source's position is fixed or it has ended. Fails with the source's last error.
  Status await_ready(Duration timeout, const std::stop_token& cancel);
  /// Waits for the source's end, or for `cancel`. It gives up on a source that keeps failing and gives
  /// nothing.
  Status await_end(const std::stop_token& cancel);
  bool ended() const { return ended_; }
  /// Stops reading, if it has not ended, and says how it went.
  Status stop();
  const metrics::Scope& metrics() const { return context_.metrics; }

 private:
  void ready() override { ready_ = true; }
  bool wait_for_room(Duration /*timeout*/) override { return !stop_.stop_requested(); }
  bool is_running() const override { return !stop_.stop_requested(); }
  void push(Batch batch) override;
  bool admits(const Lane& /*lane*/, size_t /*records*/) override { return true; }
  void revoke(std::string_view /*origin*/) override {}
  void report(const Error& error) override;
  void set_progress(uint64_t /*done*/, uint64_t /*total*/) override {}
  void set_lag(int64_t /*records*/) override {}

  Status read();
  void show(Batch batch);

  const std::shared_ptr<const config::SourceSpec> spec_;
  const Listener listener_;
  const Services services_;  // a copy that saves no positions
  Contexts contexts_;
  const Context& context_;
  ErrorLog errors_;
  std::unique_ptr<Source> source_;
  std::stop_source stop_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<uint64_t> error_count_ = 0;
  std::atomic<uint64_t> batch_count_ = 0;
  Workers* helpers_ = nullptr;
  std::atomic<size_t> lent_ = 0;  // batches that helpers have
  std::mutex mutex_;              // for the listener and the next one
  std::string last_error_;
  Status result_;
  std::jthread thread_;
};

}  // namespace weir::pipeline
