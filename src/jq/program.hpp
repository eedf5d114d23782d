#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "record/value.hpp"

namespace weir::jq {

/// A variable whose value is known when the program is compiled, as from `--argjson`.
struct Constant {
  std::string name;  ///< Without the `$`.
  std::string json;
};

struct CompileOptions {
  /// Names, without the `$`, of the variables that each run supplies.
  std::vector<std::string> variables;
  std::vector<Constant> constants;
  /// Folders in which `import` and `include` look for modules.
  std::vector<std::string> library_paths;
  /// Whether `env` and `$ENV` exist. A pipeline's expressions may not read the environment.
  bool allow_environment = false;
};

/// Why a program does not compile. The place is within the program's own text, counted from 1; for a
/// fault inside a module it is that of the `import`, and the message names the module's file and line.
struct CompileError {
  std::string message;
  size_t line = 1;
  size_t column = 1;
};

/// The memory that one run may use: give `run` an arena with this limit.
inline constexpr size_t max_scratch_bytes = size_t{256} << 20;

/// A compiled jq program. It never changes, copies share it, and any number of threads may run it at once.
/// Its outputs can point at its constants, so it must outlive them.
class Program {
 public:
  static std::expected<Program, CompileError> compile(std::string_view text, const CompileOptions& options);

  /// Whether the program mentions `CompileOptions::variables[index]`. One that it does not may be absent, and
  /// if it mentions none the list may be empty.
  bool uses_variable(size_t index) const;

  /// Calls `emit` with each output. Outputs live in `scratch`, and are within no limit until `Keeper` has
  /// kept them. An uncaught jq error is returned as a `bad_record`, and so is a limit that was passed,
  /// including a `LimitExceeded` thrown by `emit`.
  Status run(Value input, std::span<const Value> variables, Arena& scratch,
             FunctionRef<void(Value)> emit) const;

 private:
  struct Compiled;
  explicit Program(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace weir::jq
