#include "pipeline/services.hpp"

#include <map>
#include <mutex>

namespace weir::pipeline {
namespace {

class PositionsInMemory final : public Positions {
 public:
  Result<std::optional<std::string>> load(std::string_view key) override {
    const std::scoped_lock lock(mutex_);
    const auto found = positions_.find(key);
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

  Status save(std::string_view key, std::string_view position) override {
    const std::scoped_lock lock(mutex_);
    positions_[std::string(key)] = position;
    return {};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> positions_;
};

}  // namespace

void ProductionPipelines::add(const std::shared_ptr<const Definition>& definition) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(definitions_, [](const auto& earlier) { return earlier.expired(); });
  definitions_.push_back(definition);
}

std::vector<std::shared_ptr<const Definition>> ProductionPipelines::all() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<const Definition>> alive;
  for (const auto& definition : definitions_) {
    if (auto locked = definition.lock()) alive.push_back(std::move(locked));
  }
  return alive;
}

Contexts::Contexts(const Services& services, std::string pipeline, Lane lane, Publishing publishing)
    : services_(services), pipeline_(std::move(pipeline)), lane_(std::move(lane)), publishing_(publishing) {}

metrics::Scope Contexts::metrics_of(std::string_view component) const {
  const metrics::Scope scope = metrics::Scope(services_.metrics)
                                   .with("pipeline", pipeline_)
                                   .with("component", std::string(component))
                                   .with("lane", std::string(lane_.kind()));
  return lane_.run().empty() ? scope : scope.with("run", lane_.run());
}

const Context& Contexts::add(std::string_view component) {
  std::string owner = fmt::format("{}/{}", pipeline_, component);
  if (!lane_.is_production()) owner += "@" + lane_.run();
  Positions& positions = *positions_.emplace_back(
      services_.positions ? services_.positions(std::move(owner)) : std::make_unique<PositionsInMemory>());
  return contexts_.emplace_back(services_.clock, metrics_of(component), lane_, pipeline_,
                                std::string(component), positions, publishing_);
}

}  // namespace weir::pipeline
