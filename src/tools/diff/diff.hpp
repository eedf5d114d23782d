#pragma once

#include <array>

#include "compare/join.hpp"
#include "compare/rule.hpp"
#include "config/endpoint.hpp"
#include "verdict/report.hpp"

namespace weir::tools::diff {

struct Request {
  std::array<std::shared_ptr<const config::SourceSpec>, 2>
      sources;  ///< The expected records, and the actual.
  config::Expression key;
  config::Expression map;  ///< If given, its outputs are compared in place of the body.
  compare::Rules rules;
  size_t memory_bytes = compare::Join::default_memory_bytes;
  size_t threads = 1;
};

Result<verdict::Report> run(const Request& request);

}  // namespace weir::tools::diff
