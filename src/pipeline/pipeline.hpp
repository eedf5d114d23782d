#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include "pipeline/lane_runner.hpp"
#include "record/driving_inlet.hpp"

namespace weir::pipeline {

class TestLanes;

/// One pipeline running in one lane: its source, on a thread of its own, and a `LaneRunner`. In production it
/// also has test lanes, to which it hands the test records that reach it. Destroying it abandons the run.
class Pipeline final : private DrivingInlet {
 public:
  /// Opens the source, steps and sinks; for a test lane, their twins, which must have been prepared. No
  /// record moves before `start`.
  static Result<std::unique_ptr<Pipeline>> open(std::shared_ptr<const Definition> definition,
                                                const Services& services,
                                                const Lane& lane = Lane::production());
  Pipeline(std::shared_ptr<const Definition> definition, const Services& services, const Lane& lane);
  ~Pipeline();

  /// `on_end` is called on the pipeline's thread when `ended` has become true.
  void start(std::function<void()> on_end = {});

  /// Stops reading, and delivers what is in flight. A finite run that is cut short this way fails.
  void drain() { stop_reading_.request_stop(); }
  /// Gives up on what is in flight, too.
  void abandon();

  /// A batch from elsewhere than the source. False, and the batch is dropped, if there is no room for it.
  bool offer(Batch batch, size_t first_step = 0);
  bool is_full();

  bool is_ready() const { return ready_ && !stop_reading_.stop_requested() && !ended_; }
  bool ended() const { return ended_; }
  bool finished_its_input() const { return ended_ && result_ && is_finite(); }
  /// Waits until the sinks are closed, after which nothing more is written, or for `timeout`.
  void wait_until_quiet(Duration timeout);
  /// Waits for the end.
  Status wait();

  const Definition& definition() const { return *definition_; }
  /// The share of a bounded input that has been read, if the source knows.
  std::optional<double> progress() const;

 private:
  void ready() override;
  bool is_running() const override { return !runner_->failed(); }
  bool wait_for_room(Duration timeout) override;
  void push(Batch batch) override;
  void drive(FunctionRef<bool()> read_one) override;
  bool admits(const Lane& lane, size_t records) override;
  bool has_room_for(const Lane& lane) override;
  void revoke(std::string_view origin) override { runner_->revoke(origin); }
  void report(const Error& error) override { errors_.report(error); }
  void set_progress(uint64_t done, uint64_t total) override;
  void set_lag(int64_t records) override { lag_.set(records); }

  // A twin that is read as a source has no end.
  bool is_finite() const { return lane_.is_production() && definition_->source.spec->bounded(); }
  Status run();
  Status read();
  void read_on_workers(FunctionRef<bool()> read_one, std::promise<bool> paused);
  void split_off_other_lanes(Batch& batch);
  void send_to_test_lane(Batch batch, size_t first_step);
  void count_ack(Ack& ack);

  const std::shared_ptr<const Definition> definition_;
  const Services& services_;
  const Lane lane_;
  const Publishing publishing_;
  Contexts contexts_;
  const Context& source_context_;
  ErrorLog errors_;
  metrics::Gauge& lag_;

  std::stop_source stop_reading_;
  std::stop_source abandon_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<double> progress_ = -1;
  Status result_;

  // Acknowledgements can outlive the runner, in another pipeline at the far end of a channel.
  struct OpenAcks {
    std::mutex mutex;
    std::condition_variable_any none;
    size_t count = 0;
  };
  const std::shared_ptr<OpenAcks> open_acks_ = std::make_shared<OpenAcks>();

  std::unique_ptr<Source> source_;  // null in a test lane if the source has no twin
  std::mutex mutex_;                // for other threads' use of `runner_` and `test_lanes_`, and the next two
  std::condition_variable quiet_changed_;
  bool taking_offers_ = true;
  bool quiet_ = false;
  std::unique_ptr<LaneRunner> runner_;
  std::unique_ptr<TestLanes> test_lanes_;  // null in a test lane
  std::jthread thread_;
};

}  // namespace weir::pipeline
