#pragma once

#include <vector>

#include "pipeline/definition.hpp"

// How changes differ from other records on their way through a pipeline.
namespace weir::pipeline {

/// Whether the pipeline's file says that its records are changes.
bool reads_changes(const Definition& pipeline);

/// Tells a change source and the sinks of each other, and refuses a sink that its deletes could not reach.
Status join_converter(const Definition& pipeline);

/// Warns of conditions on `now`: a document that only grows old makes no change.
void warn_of_conditions_on_time(const Definition& pipeline, const config::Node& document);

/// Takes a batch of changes through one step. Deletes pass it by, and a document that the step drops goes on
/// as one that has vanished.
class ChangeDetour {
 public:
  /// Takes the deletes out of `batch`.
  explicit ChangeDetour(Batch& batch);
  ChangeDetour() = default;

  /// `refused` are the step's own refusals.
  void rejoin(Batch& batch, std::span<const Refusal> refused) const;

 private:
  std::vector<Row> before_;  // empty if the batch has no changes
};

/// What one sink makes of changes that have no body.
class ChangeRoute {
 public:
  ChangeRoute(const config::SinkSpec& sink, const Lane& lane);

  /// Whether it deletes a document that yields nothing for it.
  bool is_keyed() const { return keyed_; }
  bool takes(const Row& row) const;

 private:
  bool keyed_ = false;
  bool deletes_ = true;
  bool clears_ = false;
};

}  // namespace weir::pipeline
