#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "metrics/registry.hpp"
#include "record/lane.hpp"

namespace weir {

/// Where a source keeps positions that its own system cannot keep for it. Calls may block.
class Positions {
 public:
  virtual ~Positions() = default;
  virtual Result<std::optional<std::string>> load(std::string_view key) = 0;
  virtual Status save(std::string_view key, std::string_view position) = 0;
};

/// How a sink treats what its address holds already.
enum class Publishing : uint8_t {
  /// A finite run: a sink that can, such as a file, replaces its output as one unit at the very end.
  at_end,
  /// An endless run, or a replay: output is added to what is there and committed as it goes.
  as_it_goes,
};

/// What a source, step or sink is given when it is opened. Everything here outlives the component.
struct Context {
  const Clock& clock;
  /// Labelled with the pipeline, component and lane. The runtime counts records, bytes and errors itself.
  metrics::Scope metrics;
  Lane lane;
  std::string pipeline;
  std::string component;
  Positions& positions;  ///< This pipeline's, component's and lane's own.
  Publishing publishing;
};

}  // namespace weir
