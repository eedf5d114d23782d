#pragma once

#include <array>

#include "tools/verify/reading.hpp"

namespace weir::tools::verify {

enum class Fault : uint8_t { missing, extra, different };
inline constexpr std::array<std::string_view, 3> fault_names{"missing", "extra", "different"};

struct Findings {
  uint64_t compared = 0;
  uint64_t rejected = 0;   ///< Source documents that the steps would not take.
  uint64_t unknown = 0;    ///< The target's documents of which a topic holds nothing.
  uint64_t in_flight = 0;  ///< They differed each time, but the target was changing too.
  uint64_t repaired = 0;
  std::array<uint64_t, 3> faults{};
  std::vector<std::pair<Fault, std::string>> examples;  ///< Keys.

  uint64_t fault_count() const { return faults[0] + faults[1] + faults[2]; }
};

struct Settings {
  Duration settle{};  ///< How long changes get to arrive before differences are checked again.
  bool repair = false;
  bool has_foreign_versions = false;  ///< The converter follows another program's changes.
};

/// Compares one target with what the converter makes of its source. The faults are those found before any
/// repair.
Result<Findings> verify(const pipeline::Definition& converter, const Target& target, const Settings& settings,
                        pipeline::Workers& workers);

}  // namespace weir::tools::verify
