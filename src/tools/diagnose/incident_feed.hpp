#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "config/component.hpp"

namespace weir::tools::diagnose {

/// The source of the pipeline that carries incidents to the user's sinks. Each is keyed by its id.
class IncidentFeed final : public config::SourceSpec {
 public:
  explicit IncidentFeed(bool bounded) : bounded_(bounded) {}

  /// Never blocks. While the sinks are behind, a newer state of an incident replaces one that is waiting.
  void send(std::string id, std::string json);
  /// The source ends once it has passed on what is waiting.
  void end();

  bool bounded() const override { return bounded_; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override;

 private:
  class Reader;

  const bool bounded_;
  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  mutable std::deque<std::pair<std::string, std::string>> waiting_;
  bool ended_ = false;
};

}  // namespace weir::tools::diagnose
