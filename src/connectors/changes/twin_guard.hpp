#pragma once

#include "record/sink.hpp"

namespace weir::connectors {

/// Keeps older changes from a twin. It has no ledger, which would be test data in a place that is no twin, so
/// the stamps of the latest 100,000 changes or more are kept in memory.
std::unique_ptr<Sink> guarding_twin(std::unique_ptr<Sink> twin);

}  // namespace weir::connectors
