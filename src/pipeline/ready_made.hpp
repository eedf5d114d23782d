#pragma once

#include <functional>

#include "config/endpoint.hpp"

namespace weir::pipeline {

/// A step that a command adds to a user's pipeline.
config::StepEntry ready_made_step(std::string name, std::function<Result<Step>(const Context&)> open);

}  // namespace weir::pipeline
