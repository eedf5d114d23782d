#pragma once

#include <memory>
#include <stop_token>

#include "config/component.hpp"
#include "pipeline/handling.hpp"
#include "pipeline/services.hpp"
#include "state/store.hpp"

namespace weir::tools::mirror {

class SharedLookups;

/// One replay of a turn's events to one side.
struct Replay {
  std::span<const Row> events;  ///< Amended.
  size_t pass;                  ///< From 1.
  uint64_t first_event;         ///< The number of the first in the whole job.
  uint64_t first_sequence;      ///< Its `load-test-seq`. No other replay of the run has these numbers.
  bool last;
};

using Handlings = std::vector<pipeline::Handling>;

/// A version of the consumer, ready for events.
class Side {
 public:
  virtual ~Side() = default;
  /// What came of each event.
  virtual Result<Handlings> replay(const Replay& replay, const std::stop_token& cancel) = 0;
  /// The numbers of events whose outcome has come after their first replay was over, since the last call.
  virtual std::vector<uint64_t> take_late() { return {}; }
  /// Undoes what opening it did to the consumer. It is called however the run ends.
  virtual Status close() { return {}; }
};

/// All of it outlives the sides.
struct SideContext {
  std::string_view name;  ///< "primary".
  Lane lane;
  state::Store& store;
  const pipeline::Services& services;
  SharedLookups& lookups;
  std::stop_token cancel;
};

/// A side as the plan gives it.
class SideSpec {
 public:
  virtual ~SideSpec() = default;

  virtual void declare(config::Options& options) = 0;
  /// Called with the options read. It opens nothing.
  virtual Status prepare(const config::Node& node, config::Scope& scope) = 0;
  virtual Result<std::unique_ptr<Side>> open(const SideContext& context) const = 0;

  /// Those whose twins it uses.
  virtual std::vector<const config::EndpointSpec*> twinned() const { return {}; }
  /// The address to which it sends, if that is production's.
  virtual const config::Url* production_target() const { return nullptr; }
  /// What else must not change before a job is resumed.
  virtual std::string_view fingerprint() const { return {}; }
};

std::unique_ptr<SideSpec> pipeline_side();
std::unique_ptr<SideSpec> http_side();
std::unique_ptr<SideSpec> deployed_side();

}  // namespace weir::tools::mirror
