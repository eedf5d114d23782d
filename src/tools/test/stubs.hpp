#pragma once

#include "pipeline/definition.hpp"

namespace weir::tools::test {

/// The pipeline with the case's inputs as its source, and the case's tables as the stores of its lookups.
/// `test` must outlive it.
pipeline::Definition with_stubs(pipeline::Definition pipeline, const pipeline::TestCase& test);

}  // namespace weir::tools::test
