#pragma once

#include <cstddef>

namespace weir {

/// The largest record that a source reads, and the most that one expression may yield for one record.
inline constexpr size_t max_record_bytes = size_t{64} << 20;

/// How deep arrays and objects may nest.
inline constexpr unsigned max_nesting = 1000;

}  // namespace weir
