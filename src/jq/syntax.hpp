#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir::jq {

/// Thrown while a program is parsed or compiled. `Program::compile` turns it into a `CompileError`.
struct SourceFault {
  std::string message;
  size_t offset;
};

/// A program as it is written. Each rule's comment gives its `text`, and then its `parts`.
struct Syntax {
  enum class Rule : uint8_t {
    identity,
    number,         ///< digits
    string,         ///< decoded text
    interpolation,  ///< format; strings, and an `embedded` for each `\(...)`
    embedded,       ///< expression
    array,          ///< the elements' expression, if any
    object,         ///< a key and a value for each member
    index,          ///< target, key
    slice,          ///< target, from, to
    iterate,        ///< target
    pipe,           ///< left, right
    comma,          ///< branches
    binary,         ///< operator; left, right
    assignment,     ///< operator; path, value
    negation,       ///< operand
    conditional,    ///< condition, then, else
    attempt,        ///< body, and the handler if any
    variable,       ///< name
    call,           ///< name; arguments
    builtin_call,   ///< the same, but no `def` can hide the builtin
    binding,        ///< source, patterns, body
    reduce,         ///< source, patterns, start, update
    foreach,        ///< source, patterns, start, update, extract
    patterns,       ///< the alternatives: each a variable, or an array or object of patterns
    label,          ///< name; body
    leave,          ///< the label's name
    definitions,    ///< each a `definition`, and last the expression that sees them
    definition,     ///< name; each parameter as a variable or call, and last the body
    import,         ///< path; the alias as a variable or call (identity for `include`), metadata
    module,         ///< each `import`, and last the body
  };

  Rule rule = Rule::identity;
  size_t offset = 0;
  std::string text;
  std::vector<Syntax> parts;
  bool optional = false;  ///< An index, slice or iteration that is followed by `?`.
  unsigned height = 1;
};

}  // namespace weir::jq
