#pragma once

#include "connectors/changes/target.hpp"
#include "pipeline/definition.hpp"

namespace weir::tools::verify {

/// One of a converter's sinks, and how to read back what it holds.
struct Target {
  config::SinkEndpoint sink;
  const connectors::GuardedTarget* guarded;
  /// Reads all that lies where the sink writes: its table, or the keys that start as its own do.
  std::shared_ptr<const config::SourceSpec> reader;

  /// Whether a stored document, as `reader` gave it, is what the sink makes of `expected`. Both are JSON, or
  /// for a store of bytes, those.
  bool holds(std::string_view expected, std::string_view stored, Arena& scratch) const;
};

/// The sinks that keep a document for each key. `document` is the pipeline's file.
Result<std::vector<Target>> targets_of(const pipeline::Definition& converter, const config::Node& document);

}  // namespace weir::tools::verify
