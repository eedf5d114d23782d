#pragma once

#include <functional>
#include <memory>

#include "record/context.hpp"
#include "record/source.hpp"

// A twin's source is production's at another address, inside one of these.

namespace weir::connectors {

/// The least time between two looks at a twin that has to be polled.
inline constexpr Duration twin_poll_interval = std::chrono::milliseconds(200);

/// A gauge that only the source of a polled twin has.
inline constexpr metrics::Name twin_resolution_metric{
    "weir_twin_resolution_milliseconds", "The longest that a row can have waited in a polled twin, unseen."};

/// For a source that follows: turns the stamps in its rows back into headers.
std::unique_ptr<Source> lifting_stamps(std::unique_ptr<Source> source, const Lane& lane);

using OpenScan = std::function<Result<std::unique_ptr<Source>>()>;

/// For a source that reads a store once through: does that again and again, and gives the rows that are new
/// or changed, with their stamps as headers. It is ready after the first look, of whose rows it gives only
/// those that name the run. It rests at least as long as it reads, and keeps 16 bytes for each row.
std::unique_ptr<Source> polling_twin(OpenScan open_scan, const Context& context);

}  // namespace weir::connectors
