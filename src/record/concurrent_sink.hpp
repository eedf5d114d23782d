#pragma once

#include <functional>

#include "record/sink.hpp"

namespace weir {

/// What a sink also is if one thread can have many of its requests under way, each answered by itself. An
/// open model of load needs that: a slow answer must not hold up the next request. Nothing is retried.
class ConcurrentSink {
 public:
  using Done = std::move_only_function<void(Status)>;

  /// Starts the request for one message, which it copies. `done` is called once, from here or inside `wait`.
  virtual void start(const Message& message, Done done) = 0;
  /// Returns when something has happened, and at `until` at the latest. `cancel` fails what is under way.
  virtual void wait(Instant until, const std::stop_token& cancel) = 0;

 protected:
  ~ConcurrentSink() = default;
};

}  // namespace weir
