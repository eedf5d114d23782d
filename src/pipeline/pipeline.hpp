#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <thread>

#include "pipeline/lane_runner.hpp"

namespace weir::pipeline {

/// One running pipeline: its source, on a thread of its own, and a `LaneRunner` for each lane. Destroying it
/// abandons the run.
class Pipeline final : private Inlet {
 public:
  /// Opens the source, steps and sinks. No record moves before `start`.
  static Result<std::unique_ptr<Pipeline>> open(std::shared_ptr<const Definition> definition,
                                                const Services& services);
  Pipeline(std::shared_ptr<const Definition> definition, const Services& services);
  ~Pipeline();

  /// `on_end` is called on the pipeline's thread when `ended` has become true.
  void start(std::function<void()> on_end = {});

  /// Stops reading, and delivers what is in flight. A finite run that is cut short this way fails.
  void drain() { stop_reading_.request_stop(); }
  /// Gives up on what is in flight, too.
  void abandon();

  bool is_ready() const { return ready_ && !stop_reading_.stop_requested() && !ended_; }
  bool ended() const { return ended_; }
  bool finished_its_input() const { return ended_ && result_ && definition_->source.spec->bounded(); }
  /// Waits for the end.
  Status wait();

  const Definition& definition() const { return *definition_; }
  /// The share of a bounded input that has been read, if the source knows.
  std::optional<double> progress() const;

 private:
  void ready() override;
  bool is_running() const override { return !production_->failed() && !abandon_.stop_requested(); }
  bool wait_for_room(Duration timeout) override;
  void push(Batch batch) override;
  bool admits(const Lane& lane, size_t records) override { return test_lane_for(lane, records) != nullptr; }
  void revoke(std::string_view origin) override { production_->revoke(origin); }
  void report(const Error& error) override { errors_.report(error); }
  void set_progress(uint64_t done, uint64_t total) override;
  void set_lag(int64_t records) override { lag_.set(records); }

  Status run();
  Status read();
  void split_off_test_records(Batch& batch);
  void push_test_batch(Batch batch);
  LaneRunner* test_lane_for(const Lane& lane, size_t records);
  void discard(size_t records, const Lane& lane, std::string_view why);
  void count_ack(Ack& ack);

  const std::shared_ptr<const Definition> definition_;
  const Services& services_;
  const Publishing publishing_;
  Contexts contexts_;
  const Context& source_context_;
  ErrorLog errors_;
  metrics::Gauge& lag_;
  log::Throttle discard_throttle_;

  std::stop_source stop_reading_;
  std::stop_source abandon_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<double> progress_ = -1;
  Status result_;

  // Acknowledgements can outlive the lanes, in another pipeline at the far end of a channel.
  struct OpenAcks {
    std::mutex mutex;
    std::condition_variable_any none;
    size_t count = 0;
  };
  const std::shared_ptr<OpenAcks> open_acks_ = std::make_shared<OpenAcks>();

  std::unique_ptr<Source> source_;
  std::unique_ptr<LaneRunner> production_;
  std::mutex test_lanes_mutex_;
  std::map<Lane, std::unique_ptr<LaneRunner>> test_lanes_;  // null if it could not be opened
  std::jthread thread_;
};

}  // namespace weir::pipeline
