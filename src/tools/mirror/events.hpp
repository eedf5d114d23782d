#pragma once

#include "tools/mirror/plan.hpp"
#include "verdict/unreadable.hpp"

// A job keeps each event as one line of JSON, with its key, headers and origin.

namespace weir::tools::mirror {

/// Cuts events into turns and saves them. Turns start small, so that a short job has enough of them to
/// compare speed, and grow with the job.
class TurnWriter {
 public:
  TurnWriter(state::Store& store, std::string run) : store_(store), run_(std::move(run)) {}

  /// `line` has no line end.
  Status add(std::string_view line);
  /// Returns the number of events.
  Result<int64_t> finish();

 private:
  state::Store& store_;
  const std::string run_;
  Buffer lines_;
  int64_t turns_ = 0;
  int64_t saved_ = 0;
  int64_t events_ = 0;
};

/// Reads the plan's source, and gives `turns` the events that it chooses.
Status choose_events(const Plan& plan, TurnWriter& turns, verdict::Unreadable& unreadable,
                     const std::stop_token& cancel);

/// A turn's events. Each record's `bytes` are its line.
Result<Batch> read_events(std::string_view lines);

/// What `amend` sees beside the event.
struct Occasion {
  std::string_view run;
  std::string_view side;
  size_t pass;
};

/// The event as one replay gets it. What is new lives in `arena`.
Result<Row> amended(const Plan& plan, const Row& event, const Occasion& occasion, Arena& arena);

/// Empty if it has none.
std::string type_of(const Plan& plan, const Row& event);
std::string key_of(const Plan& plan, const Row& event);

}  // namespace weir::tools::mirror
