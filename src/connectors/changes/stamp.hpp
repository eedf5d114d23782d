#pragma once

#include "record/row.hpp"

// A stamp is text that sorts in the order in which changes win: the version; for a change that came
// through Kafka, the rank of its consumer group and any `position_header`; and last 1 for a document or 0 for
// a delete.

namespace weir::connectors {

/// `rank` has 13 digits, or none.
std::string_view make_stamp(const Envelope& change, std::string_view rank, bool deletes, Arena& arena);

inline bool stamps_a_delete(std::string_view stamp) { return stamp.ends_with('0'); }
uint32_t generation_of(std::string_view stamp);
/// Empty if it has none.
std::string_view rank_of(std::string_view stamp);
bool has_position(std::string_view stamp);
/// Whether a change happened before the one that is held, whatever their versions say.
bool is_repeat(std::string_view stamp, std::string_view held);
/// What takes the place of `held`. A snapshot's row has no position, and keeps that one's, for the repeats to
/// come.
std::string_view succeeding(std::string_view stamp, std::string_view held, Arena& arena);

}  // namespace weir::connectors
