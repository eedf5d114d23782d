#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/endpoint.hpp"

namespace weir::tools::record {

/// What to sample and where to put it, from a file or from the command line.
struct Job {
  config::SourceEndpoint from;
  config::SinkEndpoint to;
  size_t count = 10'000;
  std::optional<Duration> length;
  std::optional<Duration> every;
  config::Expression map;
  config::Expression key;
  std::vector<std::string> keep_headers;
  std::vector<std::string> drop_headers;
  std::optional<size_t> seed;

  bool as_table = false;  ///< Whether `to` has columns.

  void declare(config::Options& options);
};

Result<Job> parse_job(const config::Node& document, config::Scope scope);

}  // namespace weir::tools::record
