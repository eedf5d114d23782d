#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include "jq/builtins/builtin.hpp"
#include "jq/nodes/nodes.hpp"
#include "jq/program.hpp"
#include "jq/scope.hpp"

namespace weir::jq {

/// Turns one program's syntax into nodes. Throws `SourceFault`. compiler.cpp has expressions and patterns,
/// and compiler_names.cpp has variables, functions and modules.
class Compiler {
 public:
  Compiler(Graph& graph, const CompileOptions& options)
      : graph_(graph), options_(options), used_variables_(options.variables.size()) {}

  const Node* program(std::string_view source);
  /// Which of `CompileOptions::variables` the program mentions.
  const std::vector<bool>& used_variables() const { return used_variables_; }

 private:
  using Space = Name::Space;
  using Names = std::vector<Name>;

  const Node* compile(const Syntax& syntax, Scope scope);
  Nodes compile_parts(const Syntax& syntax, Scope scope);
  const Node* number(const Syntax& syntax);
  const Node* interpolation(const Syntax& syntax, Scope scope);
  const Node* object(const Syntax& syntax, Scope scope);
  const Node* binding(const Syntax& syntax, Scope scope);
  Pattern pattern(const Syntax& alternatives, Scope& scope);
  void destructure(const Syntax& shape, Scope& scope, Nodes& steps, Names& bound);

  void declare(Scope& scope, Name name);
  /// Declares a name for one more frame.
  void push(Scope& scope, Space space, const std::string& text, bool many = false);
  const Node* variable(const Syntax& syntax, Scope scope);
  const Node* global_variable(const std::string& name);
  const Node* leave(const Syntax& syntax, Scope scope);
  void define(const Syntax& definition, Scope& scope);
  const Node*& body_of(UserFunction& function, bool many);
  const Node* with_value_parameters(const Syntax& definition, size_t from, Scope scope);
  const Node* call(const Syntax& syntax, Scope scope);
  const Node* builtin_call(const Syntax& syntax, Scope scope);
  const Node* expand(const Builtin& builtin, const Syntax& caller, Scope scope);
  Scope imports(const Syntax& module, const std::filesystem::path& file);
  const Names& load(const Syntax& import, const std::filesystem::path& importer);
  Names exports(const Syntax& module, const std::filesystem::path& file);

  Graph& graph_;
  const CompileOptions& options_;
  std::vector<bool> used_variables_;
  Arena scratch_;
  std::deque<Name> names_;
  std::deque<UserFunction> functions_;
  std::deque<Syntax> sources_;
  std::map<const Builtin*, Syntax> definitions_;
  std::map<std::string, const Node*> globals_;
  std::map<std::filesystem::path, Names> modules_;
  std::vector<std::filesystem::path> loading_;
};

}  // namespace weir::jq
