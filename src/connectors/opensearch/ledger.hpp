#pragma once

#include "connectors/changes/target.hpp"
#include "connectors/opensearch/index.hpp"

namespace weir::connectors {

/// The line that comes before a document in `_bulk`. With a `version`, it never replaces a higher one.
void write_bulk_action(std::string_view action, std::string_view id, std::optional<uint64_t> version,
                       Buffer& out);

/// Keeps its stamps in an index of its own, and has `sink` write the documents. `name` is for errors.
std::unique_ptr<Ledger> opensearch_ledger(Sink& sink, const IndexOptions& index, const GuardedTarget& target,
                                          std::string name);

}  // namespace weir::connectors
