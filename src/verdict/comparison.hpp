#pragma once

#include "compare/tally.hpp"
#include "verdict/report.hpp"

namespace weir::verdict {

/// Adds what a comparison found to a report: its counts, its groups of differences, what each rule hid, and
/// the checks that follow from them. `noun` is what was compared: "record".
void add_comparison(Report& report, const compare::Tally& tally, std::span<const compare::Rule> rules,
                    std::string_view noun);

}  // namespace weir::verdict
