#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "jq/node.hpp"

namespace weir::jq {

/// Takes the input, and then each argument as a value.
template <class... Arguments>
using Function = Value (*)(Run&, Value input, Arguments...);
/// Runs its arguments itself, and has at most one output.
using FilterFunction = Value (*)(Run&, Value input, Env, const Nodes& arguments);
using Generator = bool (*)(Run&, Value input, Env, const Nodes& arguments, Emit<Value>);
/// Builds its own node.
using Maker = const Node* (*)(Graph&, const Nodes& arguments);
/// The body in jq. It is parsed only when it is used, and is compiled into its caller.
using Definition = std::string_view;
/// jq has it and weir does not; the summary says why.
struct LeftOut {};

struct Builtin {
  std::string_view signature;  ///< As after `def`: `limit($n; f)`.
  std::string_view summary;
  std::variant<Function<>, Function<Value>, Function<Value, Value>, Function<Value, Value, Value>,
               FilterFunction, Generator, Maker, Definition, LeftOut>
      implementation;

  std::string_view name() const { return signature.substr(0, signature.find('(')); }
  size_t arity() const;
};

struct Family {
  std::string_view title;
  std::span<const Builtin> builtins;
};

/// Every builtin, for look-up and for the reference page.
std::span<const Family> builtin_families();
const Builtin* find_builtin(std::string_view name, size_t arity);

/// For any but a `Definition` or one that is `LeftOut`.
const Node* make_builtin(Graph& graph, const Builtin& builtin, const Nodes& arguments);

/// The `Maker` of a node that is made from its arguments alone.
template <class T>
const Node* maker(Graph& graph, const Nodes& arguments) {
  return graph.add<T>(arguments);
}

/// `length`, `tojson` and `tostring`, which others build on.
Value length(Run& run, Value input);
Value to_json_text(Run& run, Value input);
Value to_string(Run& run, Value input);

Family array_builtins();
Family control_builtins();
Family date_builtins();
Family format_builtins();
Family identifier_builtins();
Family math_builtins();
Family object_builtins();
Family path_builtins();
Family process_builtins();
Family regex_builtins();
Family string_builtins();
Family type_builtins();

}  // namespace weir::jq
