#pragma once

#include <optional>

#include "record/step.hpp"
#include "steps/open_window.hpp"
#include "steps/places.hpp"

namespace weir::steps {

inline constexpr std::string_view window_variable = "window";

/// Turns closed windows into batches, which answer for the acknowledgements of all their members.
class WindowOutput {
 public:
  struct Closing {
    std::string_view reason;        ///< A literal.
    std::optional<int64_t> end_ms;  ///< For a window of the records' own time.
  };

  /// With `tells_members`, the rejection of an output is reported for each of the records in it.
  explicit WindowOutput(bool tells_members) : tells_members_(tells_members) {}

  /// Emits a batch whenever it has a full one.
  void add(const OpenWindow& window, const Closing& closing, KeyedStep::Emit emit);
  /// Emits what it has.
  void send(KeyedStep::Emit emit);

 private:
  // Who is to hear what became of one batch.
  struct Audience {
    std::vector<Ack> shares;
    Places outputs;                   // each has the place of its first member
    std::vector<size_t> member_ends;  // for each output
    Places members;
    std::vector<size_t> member_shares;  // for each member

    void tell(const Outcome& outcome);
  };

  Envelope envelope_for(const OpenWindow& window, const Closing& closing);
  void take_over_acks(const OpenWindow& window);

  const bool tells_members_;
  uint64_t number_ = 1;
  std::optional<Batch> batch_;
  const Origin* origin_ = nullptr;  // the last one made in the batch
  std::vector<size_t> ends_;        // of each row's line in the batch's input
  Audience audience_;
};

}  // namespace weir::steps
