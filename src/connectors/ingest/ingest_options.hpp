#pragma once

#include "config/component.hpp"
#include "connectors/ingest/place.hpp"

namespace weir::connectors {

/// Ends a report's name. No file with such a name is ingested.
inline constexpr std::string_view report_ending = ".report.json";

/// The options that make a source of files ingest them.
struct IngestOptions {
  std::optional<Place> archive;
  std::optional<Place> reports;
  size_t files_at_once = 4;

  void declare(config::Options& options);
  /// Call it last in the source's `prepare`.
  Status prepare(const config::SourceSpec& source, const BucketOptions* access);

  bool enabled() const { return archive || reports; }
  /// A tool that only looks at the files archives and reports nothing.
  bool applies_in(const Context& context) const { return enabled() && !context.pipeline.empty(); }

  /// `others` and those of the archive and the reports.
  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane,
                                                   std::vector<std::unique_ptr<config::Twin>> others) const;
};

}  // namespace weir::connectors
