#pragma once

#include <memory>
#include <vector>

#include "pipeline/rejections.hpp"

namespace weir::pipeline {

/// The sinks of one lane, and the choice among them that their `when` makes.
class Router {
 public:
  Router(const Definition& pipeline, Contexts& contexts) : pipeline_(pipeline), contexts_(contexts) {}

  Status open(Rejections& rejections, const Rejections::Fail& fail);

  /// On any worker. Rows that no sink takes are refused in `batch`.
  std::vector<Addressed> encode(Batch& batch);

  /// See `SinkWriter`.
  bool wait_until_written(const std::stop_token& cancel);
  bool commit(bool complete, const std::stop_token& cancel);
  void cancel();
  void stop();

 private:
  void keep_to_lane(Batch& batch) const;
  void handle_unmatched(Batch& batch, const std::vector<bool>& matched) const;

  const Definition& pipeline_;
  Contexts& contexts_;
  std::vector<std::unique_ptr<Outlet>> outlets_;
  bool all_conditional_ = true;
};

}  // namespace weir::pipeline
