#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.hpp"
#include "jq/program.hpp"
#include "record/row.hpp"

namespace weir::config {

/// This thread's scratch arena, emptied. Take it once for each row, and copy out what must last.
Arena& fresh_scratch();

/// A jq program over rows. It sees the body as its input (null for a tombstone), `$key`, `$headers`, `$meta`,
/// and the variables that earlier steps set. Any number of threads may use one at once.
///
/// Results live in `scratch`, and errors are of the kind `bad_record`.
class Expression {
 public:
  static Result<Expression> compile(const Node& text, const Scope& scope);

  /// False for an option that was not given.
  explicit operator bool() const { return program_.has_value(); }

  Status run(const Row& row, Arena& scratch, FunctionRef<void(Value)> emit) const;

  /// Whether any output is true, as `select` would have it.
  Result<bool> test(const Row& row, Arena& scratch) const;

  /// The one output, within the limits of a record; absent if there is none. Several are an error.
  Result<Value> single(const Row& row, Arena& scratch) const;

  /// The one output as a key or name: a string as it is, anything else as JSON, nothing for null or no
  /// output.
  Result<std::optional<std::string_view>> text(const Row& row, Arena& scratch) const;

  /// Whether it uses any variable of the row, beside the body.
  bool reads_envelope() const { return uses_variables_; }
  const std::string& source() const { return source_; }

 private:
  std::optional<jq::Program> program_;
  std::string source_;
  std::vector<std::string> variables_;
  bool uses_variables_ = false;
};

template <>
struct OptionType<Expression> {
  static Shape shape() { return {"expression"}; }
  static Status parse(const Node& node, Scope& scope, Expression& target) {
    target = WEIR_TRY(Expression::compile(node, scope));
    return {};
  }
};

}  // namespace weir::config
