#pragma once

#include "connectors/changes/feed.hpp"
#include "connectors/mongodb/collection.hpp"

namespace weir::connectors {

std::unique_ptr<Source> open_mongodb_changes(const MongoCollection& collection, ChangeRequest request,
                                             const Context& context);

/// Parses the rows of a batch whose bodies are BSON documents, and gives each its `_id` as its key.
void decode_documents(Batch& batch, std::optional<Version> version);

}  // namespace weir::connectors
