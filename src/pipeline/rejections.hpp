#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "pipeline/definition.hpp"
#include "pipeline/failure_window.hpp"
#include "pipeline/outlet.hpp"
#include "pipeline/services.hpp"

namespace weir::pipeline {

/// What one lane does with refused rows: it tells their source, writes their dead letters, and stops the lane
/// when nearly everything fails. Any thread may use it.
class Rejections {
 public:
  using Fail = std::function<void(Error)>;

  Rejections(const Definition& pipeline, const Services& services, Contexts& contexts, Lane lane,
             Budget& budget, size_t account, Fail fail);

  Status open();

  /// Numbers a batch's records; batches must come in source order.
  uint64_t admit(uint64_t records) { return window_.admit(records); }

  /// The rows need to live only during the call. `ack` is not settled before their letters are committed.
  void reject(std::span<const Refusal> refusals, const Ack& ack, const Receipt& receipt);

  /// See `SinkWriter`. Call them after those of the lane's other sinks.
  bool commit(bool complete, const std::stop_token& cancel);
  void stop();

 private:
  void post(Outlet& outlet, Batch letters, const Ack& ack, const Receipt& receipt);
  void fall_back(std::span<const Refusal> refusals, const Ack& ack, const Receipt& receipt);
  Error flood_error(const Refusal& last) const;

  const Definition& pipeline_;
  const Services& services_;
  Contexts& contexts_;
  const Lane lane_;
  Budget& budget_;
  const size_t account_;
  const Fail fail_;
  FailureWindow window_;
  log::Throttle throttle_;
  const config::SinkEndpoint default_endpoint_;
  std::unique_ptr<Outlet> default_;  // also takes the letters that `chosen_` refuses
  std::unique_ptr<Outlet> chosen_;   // the pipeline's `dead_letters`, if it has them
};

}  // namespace weir::pipeline
