#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "record/batch.hpp"
#include "record/stamps.hpp"

// Where a store has no headers, a test record's stamps are members of its body.

namespace weir::connectors {

using StampNames = std::array<std::string_view, 3>;

inline constexpr StampNames stamp_members{test_run_header, test_time_header, test_sequence_header};
inline constexpr StampNames stamp_columns{"load_test_id", "src_timestamp", "load_test_seq"};

/// An object with the stamps after its own members. Any other body stays as it is.
Value with_stamps(const Row& row, std::string_view run, const StampNames& names, Arena& arena);

/// An object that holds the stamps and, as `load-test-body`, a body of any kind.
Value wrapped_in_stamps(Value body, const Envelope& envelope, std::string_view run, Arena& arena);

struct Unstamped {
  Value body;
  std::array<std::optional<std::string_view>, 3> stamps;  ///< In the order of `stamp_members`.

  std::optional<std::string_view> run() const { return stamps[0]; }
  bool is_of_another_run(const Lane& lane) const { return run() && *run() != lane.run(); }
  /// `envelope` with the stamps as headers.
  const Envelope* restore(const Envelope* envelope, Arena& arena) const;
};

/// Undoes either of those, also where a format has turned the wrapping into text.
Unstamped without_stamps(Value stored, Arena& arena);

/// Turns the stamps in a decoded batch back into headers, and drops the rows of other runs.
void lift_stamps(Batch& batch, const Lane& lane);

}  // namespace weir::connectors
