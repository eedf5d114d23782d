#pragma once

#include <memory>

#include "config/component.hpp"

namespace weir::tools::load {

/// Makes reads look like writes, so that one sender paces both: "writing" a row reads its key from the twin.
/// A key that is not there is counted in the context's `misses_metric`.
std::shared_ptr<const config::SinkSpec> lookup_sink(std::shared_ptr<const config::LookupSpec> store,
                                                    size_t keys_per_request);

inline constexpr metrics::Name misses_metric{"weir_load_misses_total", "Reads that found nothing."};

}  // namespace weir::tools::load
