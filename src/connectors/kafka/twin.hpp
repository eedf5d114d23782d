#pragma once

#include "config/component.hpp"
#include "connectors/kafka/cluster.hpp"

namespace weir::connectors::kafka {

/// The group in which a test lane reads, if production reads in `group`.
std::string twin_group(std::string_view group, const Lane& lane);

/// A twin for each topic of `twin`, shaped like the topic in its place in `production`. The arguments must
/// outlive them.
std::vector<std::unique_ptr<config::Twin>> topic_twins(const Cluster& cluster, const config::Url& production,
                                                       const config::Url& twin, const Lane& lane);

}  // namespace weir::connectors::kafka
