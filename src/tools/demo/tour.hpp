#pragma once

#include "tools/demo/stage.hpp"

namespace weir::tools::demo {

/// Sets up a small shop in the stage's folder, which must be empty, and shows each of weir's jobs on it. With
/// `stay` or an audience, it then serves the console until the user stops it.
Status give_tour(Stage& stage, bool stay);

}  // namespace weir::tools::demo
