#pragma once

#include "connectors/changes/feed.hpp"

namespace weir::connectors {

std::unique_ptr<Source> open_postgres_changes(const config::Url& url, std::string table, Duration timeout,
                                              ChangeRequest request, const Context& context);

}  // namespace weir::connectors
