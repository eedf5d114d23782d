#pragma once

#include "tools/diagnose/analyser.hpp"

namespace weir::tools::diagnose {

/// Reads flat records and trace documents, and refuses the rest. The batch has rows, and keeps them.
void read_batch(Batch& batch, Signal signal, const Settings& settings, Analyser& analyser, Arrival& out);

}  // namespace weir::tools::diagnose
