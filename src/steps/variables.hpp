#pragma once

#include <string>

#include "config/options.hpp"
#include "record/row.hpp"

namespace weir::steps {

/// Makes `$name` known to the expressions of later steps and of the sinks.
Status declare_variable(const std::string& name, const config::Node& where, config::Scope& scope);

/// `name` and `value` must live as long as `arena`.
void set_variable(Envelope& envelope, std::string_view name, Value value, Arena& arena);

}  // namespace weir::steps
