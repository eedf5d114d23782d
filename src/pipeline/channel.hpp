#pragma once

#include <span>

#include "pipeline/definition.hpp"

// `channel://NAME` hands batches, as they are, from pipelines to another in the same process. Their
// acknowledgements go with them, so the first source hears only when the last sink has delivered.

namespace weir::pipeline {

/// Joins each channel's sinks to its source, afresh for one run of these pipelines. A channel's source is
/// bounded if all that feed it are. Fails if a channel lacks an end, has two readers, or is part of a circle.
Status connect_channels(std::span<const std::shared_ptr<const Definition>> pipelines);

/// Tells the far ends of its channels that this pipeline could not be opened.
void disconnect_channels(const Definition& pipeline);

}  // namespace weir::pipeline
