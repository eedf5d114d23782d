#pragma once

#include <string_view>

#include "pipeline/definition.hpp"
#include "record/batch.hpp"

// A dead letter is one JSON object, the same in the state store and in any sink. docs/dead-letters.md gives
// its fields; users keep these, so a change needs a migration.

namespace weir::pipeline {

/// The letter for a refused row. It lives in `arena` alone.
Value make_dead_letter(const Refusal& refusal, const Definition& pipeline, const Lane& lane, int64_t epoch_ms,
                       Arena& arena);

/// A letter's text field, or nothing if it has none or is not a letter.
std::string_view dead_letter_field(Value letter, std::string_view name, Arena& arena);

/// The row that a letter was made of, in `batch`, in which the letter must live too. If the source refused
/// it, its body is still the bytes that were read.
Result<Row> restore_dead_letter(Value letter, Batch& batch);

}  // namespace weir::pipeline
