#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/url.hpp"

namespace weir::connectors::kafka {

/// Whether Kafka allows a topic of this name.
bool is_topic_name(std::string_view name);

/// The start of `text` that consists of characters that a topic's name may have.
std::string_view topic_characters(std::string_view text);

/// The topics in `kafka://hosts/a,b`. There may be none.
Result<std::vector<std::string>> topics_in(const config::Url& url);

/// Whether a sink's address, `kafka://hosts/topic` or `kafka://hosts/prefix*`, covers one of `topics` at
/// `hosts`. Clusters count as the same if their lists share a broker.
bool covers(std::string_view address, std::string_view hosts, const std::vector<std::string>& topics);

}  // namespace weir::connectors::kafka
