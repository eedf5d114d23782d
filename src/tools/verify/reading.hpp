#pragma once

#include <map>

#include <functional>

#include "pipeline/workers.hpp"
#include "tools/verify/target.hpp"

namespace weir::tools::verify {

/// Runs a converter's steps over snapshots of its source, and reads one of its targets.
class Reading {
 public:
  struct Document {
    enum class State : char {
      present,
      absent,    ///< It is deleted, or yields nothing.
      rejected,  ///< So nothing is known of it.
      truncate,  ///< Not a document: all with lower versions are absent.
    };

    std::string_view key;
    State state = State::present;
    std::string_view content;  ///< As `Target::holds` takes it.
    Version version;
  };
  using Pins = connectors::GuardedSink::Stamps;
  /// The version at which the source had a document, or nothing if it should have none.
  using Repairs = std::map<std::string_view, std::optional<Version>>;

  /// Called on several threads at once.
  using Take = std::function<void(std::span<const Document>)>;

  /// The converter's source must be a `ChangeFeed`.
  Reading(const pipeline::Definition& converter, const Target& target, pipeline::Workers& workers)
      : converter_(converter), target_(target), workers_(workers) {}

  /// What the target should hold.
  Status read_source(const Take& take) const;
  Status read_target(const Take& take) const;
  /// Writes those documents as the converter would, and deletes the others if it wrote them. What it has
  /// changed in the meantime stays: since `pinned` was taken, or without that since the snapshot.
  Status repair(const Repairs& repairs, const Pins* pinned) const;
  /// For a source whose versions are not the converter's own. Call it before the look that decides on
  /// repairs.
  Result<Pins> pin(std::span<const std::string_view> keys) const;

  /// Then a key may come several times, and one that never comes may still have a document.
  bool reads_a_topic() const { return converter_.source.spec->url.scheme == "kafka"; }

 private:
  Status with_sink(FunctionRef<Status(connectors::GuardedSink&)> work) const;
  Status repair_through(connectors::GuardedSink& guarded, const Repairs& repairs, const Pins* pinned) const;
  pipeline::Definition snapshot_into(std::shared_ptr<config::SinkSpec> sink, uint32_t generation,
                                     Version& taken) const;

  const pipeline::Definition& converter_;
  const Target& target_;
  pipeline::Workers& workers_;
};

}  // namespace weir::tools::verify
