#pragma once

#include "clients/redis/client.hpp"
#include "connectors/changes/target.hpp"

namespace weir::connectors {

/// The start of the few keys in which converters keep their ledgers.
inline constexpr std::string_view redis_ledger_prefix = "weir:converter:";

/// `ttl_ms` is empty if documents do not expire. `name` is for errors.
std::unique_ptr<Ledger> redis_ledger(const redis::Address& address, const GuardedTarget& target,
                                     std::string ttl_ms, std::string name);

}  // namespace weir::connectors
