#pragma once

#include <map>
#include <mutex>

#include "config/component.hpp"

namespace weir::connectors {

/// What a pipeline has made of a listener's events, by their positions, until their senders are answered. Any
/// thread may use it.
class Results {
 public:
  void add(std::span<Message* const> messages);
  /// Takes the results of the events after `before` and up to `last`: JSON, a line for each.
  std::string take(int64_t before, int64_t last);

 private:
  std::mutex mutex_;
  std::map<int64_t, std::string> lines_;
};

/// What the spec of a source that can answer with its pipeline's results has besides.
class Replier {
 public:
  virtual ~Replier() = default;
  /// Null unless it is set to.
  virtual std::shared_ptr<const config::SinkSpec> reply_sink() const = 0;
};

std::shared_ptr<const config::SinkSpec> results_sink(std::shared_ptr<Results> results,
                                                     const config::Url& url);

}  // namespace weir::connectors
