#pragma once

#include <string_view>

#include "jq/syntax.hpp"

namespace weir::jq {

/// How deep a program's expressions may nest. Each stage of a pipe and each operator in a row is a level.
inline constexpr unsigned max_program_nesting = 1000;

/// Gives a `module`. `file` is for `$__loc__`. Throws `SourceFault`.
Syntax parse(std::string_view source, std::string_view file);

}  // namespace weir::jq
