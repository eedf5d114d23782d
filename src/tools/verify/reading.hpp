#pragma once

#include <functional>

#include "pipeline/workers.hpp"
#include "tools/verify/target.hpp"

namespace weir::tools::verify {

/// Runs a converter's steps over snapshots of its source, and reads one of its targets.
class Reading {
 public:
  struct Document {
    std::string_view key;
    /// As `Target::holds` takes it. Nothing if the document was rejected, so that nothing is known of it.
    std::optional<std::string_view> content;
  };
  /// Called on several threads at once.
  using Take = std::function<void(std::span<const Document>)>;

  /// The converter's source must be a `ChangeFeed`.
  Reading(const pipeline::Definition& converter, const Target& target, pipeline::Workers& workers)
      : converter_(converter), target_(target), workers_(workers) {}

  /// What the target should hold.
  Status read_source(const Take& take) const;
  Status read_target(const Take& take) const;
  /// Writes the documents for whose keys `wanted` is true, as the converter would. Then it deletes those of
  /// `extra()` that the converter wrote, and that have not changed since the snapshot.
  Status repair(const std::function<bool(std::string_view key)>& wanted,
                FunctionRef<std::vector<std::string_view>()> extra) const;

 private:
  pipeline::Definition snapshot_into(std::shared_ptr<config::SinkSpec> sink, uint32_t generation,
                                     Version& taken) const;

  const pipeline::Definition& converter_;
  const Target& target_;
  pipeline::Workers& workers_;
};

}  // namespace weir::tools::verify
