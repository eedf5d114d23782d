#pragma once

#include <memory>

#include "connectors/twins/stamped.hpp"
#include "record/sink.hpp"

// A twin's sink is production's at another address, inside one of these.

namespace weir::connectors {

/// For a store of objects: adds the stamps to each.
std::unique_ptr<Sink> stamping_rows(std::unique_ptr<Sink> sink, const Lane& lane, const StampNames& names);

/// For a store with headers: adds `load-test-id` to a record that came from a twin without it.
std::unique_ptr<Sink> stamping_headers(std::unique_ptr<Sink> sink, const Lane& lane);

}  // namespace weir::connectors
