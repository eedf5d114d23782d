#pragma once

#include "pipeline/sink_writer.hpp"
#include "tools/mirror/deployment.hpp"

namespace weir::tools::mirror {

/// Sends a deployed side its events, with their stamps and its affinity. A write that fails is not repeated,
/// since that could make duplicates which the consumer would be blamed for.
class Publisher {
 public:
  Publisher(const Deployment& deployment, const SideContext& context);
  Status open();
  Status publish(const Replay& replay, const std::stop_token& cancel);

 private:
  Result<Row> stamped(const Row& event, uint64_t sequence, Arena& arena) const;
  Status write(std::span<const Row> rows, Batch& batch, const std::stop_token& cancel);

  const Deployment& deployment_;
  const Lane lane_;
  pipeline::Contexts contexts_;
  pipeline::Pace pace_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace weir::tools::mirror
