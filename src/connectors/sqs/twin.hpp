#pragma once

#include "config/component.hpp"
#include "connectors/sqs/queue.hpp"

namespace weir::connectors {

/// `orders_test`, or `orders_test.fifo`, unless the `twin` option says otherwise. Nothing if there is none.
Result<std::optional<QueueAddress>> twin_queue(const config::EndpointSpec& spec,
                                               const QueueAddress& production);

std::vector<std::unique_ptr<config::Twin>> queue_twins(const std::optional<QueueAddress>& twin,
                                                       const AwsOptions& access);

}  // namespace weir::connectors
