#pragma once

#include <functional>
#include <optional>

#include "pipeline/definition.hpp"
#include "pipeline/workers.hpp"

namespace weir::pipeline {

/// Takes what a pipeline would have written. It is called by one thread at a time, in each sink's order, and
/// what it is shown lives only during the call.
class Capture {
 public:
  /// `key` is the one that the sink would have written the row under.
  virtual void output(std::string_view sink, const Row& row, std::optional<std::string_view> key) = 0;
  virtual void dead_letter(Value letter) = 0;

 protected:
  ~Capture() = default;
};

/// Runs a pipeline with a bounded source to its end, with `capture` in place of its sinks and dead letters.
/// It opens no sink and no state store, and goes on however many records are rejected.
Status run_captured(Definition pipeline, Capture& capture, Workers& workers,
                    const std::stop_token& cancel = {}, const Lane& lane = Lane::production());

/// The same with the pipeline's own sinks.
Status run_apart(Definition pipeline, FunctionRef<void(Value letter)> dead_letter, Workers& workers,
                 const std::stop_token& cancel = {}, const Lane& lane = Lane::production());

}  // namespace weir::pipeline
