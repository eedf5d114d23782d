#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pipeline/definition.hpp"

namespace weir::pipeline {

/// What became of a pipeline's records, from its metrics.
struct Summary {
  uint64_t received = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t delivered = 0;  ///< A record that went to two sinks counts twice.
  uint64_t filtered = 0;
  uint64_t dead_lettered = 0;
  uint64_t returned = 0;
  uint64_t discarded = 0;
  bool converts = false;  ///< Whether the records are changes, whose copy is meant to be smaller.
  std::vector<std::pair<std::string, uint64_t>> delivered_by_sink;

  static Summary of(const Definition& pipeline, const metrics::Snapshot& metrics);

  /// "read 3 records: 2 delivered, 1 filtered, 0 dead-lettered".
  std::string text() const;
};

}  // namespace weir::pipeline
