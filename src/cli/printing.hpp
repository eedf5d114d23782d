#pragma once

#include <atomic>
#include <string>

#include "cli/command.hpp"
#include "config/endpoint.hpp"
#include "pipeline/workers.hpp"

namespace weir::cli {

/// An endpoint from the command line, as a source.
Result<config::SourceEndpoint> source_argument(std::string text, config::Scope& scope);

/// Reports the first rejected records on standard error, for a command that keeps no dead letters.
class RejectionPrinter {
 public:
  /// For `Services::dead_letters`. This must outlive it.
  std::shared_ptr<const config::SinkSpec> sink();
  /// Says how many were not shown. A failing verdict if there were any at all.
  Exit finish() const;

 private:
  std::atomic<uint64_t> rejected_ = 0;
};

/// Runs bounded or endless sources through a jq program to standard output, with no state store. Rejected
/// records are reported on standard error.
class Printer {
 public:
  /// With `raw`, strings are printed without quotes.
  static Result<Printer> make(config::Node program, bool raw, config::Scope& scope);

  /// A failing verdict if any record was rejected. If the reader of the output goes away, that is success.
  Result<Exit> print(std::span<const config::SourceEndpoint> sources,
                     size_t threads = pipeline::usable_cores()) const;

 private:
  config::StepEntry map_;
  config::SinkEndpoint output_;
};

}  // namespace weir::cli
