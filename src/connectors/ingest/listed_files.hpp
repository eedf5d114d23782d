#pragma once

#include "connectors/ingest/ingest_options.hpp"
#include "connectors/objects/watcher.hpp"

namespace weir::connectors {

/// Where files to ingest are listed.
struct Inbox {
  std::shared_ptr<ObjectStore> store;
  std::string bucket;  ///< Empty for a local folder.
  Selection selection;
  WatchOptions watching;
};

/// Ingests the files that are there, and if the inbox is watched, each new version that comes. The options
/// must outlive the source.
std::unique_ptr<Source> ingest_listed(Inbox inbox, const IngestOptions& options,
                                      const formats::FileFormatOptions& format, const Context& context);

/// The same for the files of one test run. `inbox` is the twin's, and `format` a `twin_format`.
std::unique_ptr<Source> ingest_twin(Inbox inbox, const IngestOptions& options,
                                    const formats::FileFormatOptions& format, const Context& context);

}  // namespace weir::connectors
