#pragma once

#include "verdict/guard.hpp"

// Each checks a guard of its kind, written at `node`, and sets its `open`.

namespace weir::verdict {

Status prepare_pipeline_gauge(Guard& guard, const config::Node& node);
Status prepare_kafka_gauge(Guard& guard, const config::Node& endpoint, config::Scope& scope);
Status prepare_prometheus_gauge(Guard& guard, const config::Node& endpoint, config::Scope& scope);

}  // namespace weir::verdict
