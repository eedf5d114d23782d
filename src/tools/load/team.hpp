#pragma once

#include <string>
#include <vector>

#include "state/runs.hpp"
#include "tools/load/rig.hpp"

namespace weir::tools::load {

/// The generators that split one run. They meet by leaving notes in the state store, and each learns all that
/// the others measured, so they come to the same decisions. A team of one needs no store after it has joined.
class Team {
 public:
  /// Takes the first free place. All must give the same `terms`.
  static Result<Team> join(state::Store& store, const state::Run& run, const std::string& process,
                           size_t size, const std::string& terms);

  Share share() const { return share_; }
  bool leads() const { return share_.index == 0; }

  /// Waits until all have come this far.
  Status meet(const Halt& halt);
  /// Meets, and gives a moment that is the same for all, by the database's clock.
  Result<Instant> agree_on_start(const Halt& halt);
  /// Adds the others' tallies. After a halt it waits only briefly.
  Status pool(Tallies& tallies, const Halt& halt);

 private:
  Team(state::Store& store, state::Run run) : store_(&store), run_(std::move(run)) {}

  Result<bool> post(const std::string& name, const std::string& note) const;
  Result<std::vector<std::string>> notes(const std::string& topic) const;
  Result<std::vector<std::string>> exchange(const std::string& note, const Halt& halt, Duration grace);
  Status check_alive() const;
  Result<int64_t> database_ms() const;

  state::Store* store_;
  state::Run run_;
  Share share_;
  size_t meetings_ = 0;
};

}  // namespace weir::tools::load
