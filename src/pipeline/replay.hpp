#pragma once

#include <string>

#include "pipeline/workflow.hpp"
#include "state/dead_letters.hpp"

namespace weir::pipeline {

/// A bounded source of the letters in the store that `query` selects. Each is deleted once it
/// is settled.
std::shared_ptr<const config::SourceSpec> stored_letters(state::Store& store, state::DeadLetterQuery query);

/// `original`, cut down to what follows `component`, and reading the rows that this component refused out of
/// `letters`. Other letters are passed over. Its sinks add to their output and never replace it.
Result<Definition> replay_definition(const Definition& original, const std::string& component,
                                     std::shared_ptr<const config::SourceSpec> letters);

/// `replay`, and those of `others` that its channels lead to, adding to their outputs like it.
Result<Definitions> with_channel_readers(const std::shared_ptr<const Definition>& replay,
                                         const Definitions& others);

/// The components that can refuse rows, from first to last.
std::vector<std::string> components_of(const Definition& pipeline);

}  // namespace weir::pipeline
