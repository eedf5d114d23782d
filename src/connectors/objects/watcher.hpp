#pragma once

#include "connectors/objects/selection.hpp"
#include "formats/file_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

struct WatchOptions {
  bool enabled = false;
  Duration poll_every = std::chrono::seconds(1);
  bool skips_lines = false;  ///< Leaves out the files that can be followed.

  void declare(config::Options& options);
};

/// As downloads and uploads name a file until it is complete.
bool is_partial(std::string_view name);

/// Reads each selected object once it has stopped changing, and again only if it changes. One is remembered
/// when all its records are settled. `format` must outlive the source.
std::unique_ptr<Source> watch_objects(std::shared_ptr<ObjectStore> store, Selection selection,
                                      const formats::FileFormatOptions& format, WatchOptions options,
                                      const Context& context);

}  // namespace weir::connectors
