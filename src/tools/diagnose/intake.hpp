#pragma once

#include "pipeline/definition.hpp"
#include "tools/diagnose/analyser.hpp"

namespace weir::tools::diagnose {

/// A pipeline that feeds one input to the analyser: the workers read its batches side by side, and hand them
/// over in order. Its records are of the kind `signal`, unless they say otherwise, as OTLP's do.
pipeline::Definition intake(const Input& input, Signal signal, const Settings& settings, Analyser& analyser);

}  // namespace weir::tools::diagnose
