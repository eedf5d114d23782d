#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "jq/node.hpp"
#include "jq/syntax.hpp"

namespace weir::jq {

struct Name;

/// What the compiler knows at one place in a program.
struct Scope {
  const Name* names = nullptr;  ///< The innermost first.
  size_t depth = 0;             ///< How many frames there will be when it runs.
};

/// A `def`. Its body is compiled once for arguments that have at most one output, and again, if it is
/// ever called so, for generators.
struct UserFunction {
  const Syntax* definition;
  Scope scope;  ///< Includes the function itself.
  std::array<const Node**, 2> bodies{};
};

struct Name {
  enum class Space : uint8_t { variable, filter, label };

  Space space;
  std::string text;
  size_t arity = 0;

  // It stands for the first of these that is set, or else for the frame at `depth`.
  const Node* constant = nullptr;
  UserFunction* function = nullptr;
  const Syntax* argument =
      nullptr;  ///< Of a builtin's definition: compiled at each use, seeing `argument_names`.
  const Name* argument_names = nullptr;
  size_t depth = 0;
  bool many = false;

  const Name* outer = nullptr;
};

}  // namespace weir::jq
