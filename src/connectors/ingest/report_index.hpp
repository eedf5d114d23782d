#pragma once

#include <optional>

#include "connectors/ingest/incoming_file.hpp"
#include "record/context.hpp"
#include "state/background_writer.hpp"

namespace weir::connectors {

/// Copies reports to the state store, if the pipeline has one, where the console searches them. No file waits
/// for it. Any thread may call it.
class ReportIndex {
 public:
  explicit ReportIndex(const Context& context);

  void add(const IncomingFile& file, std::string json);

 private:
  const std::string pipeline_;
  const std::string run_;
  Instant prune_at_;  // the writer's thread's
  std::optional<state::BackgroundWriter> writer_;
};

}  // namespace weir::connectors
