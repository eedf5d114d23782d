#pragma once

#include "connectors/changes/target.hpp"
#include "connectors/mongodb/collection.hpp"

namespace weir::connectors {

/// Keeps each document's stamp in its `stamp_field`, and the rest in the collection `weir_versions`.
std::unique_ptr<Ledger> mongodb_ledger(const MongoCollection& collection, const GuardedTarget& target);

}  // namespace weir::connectors
