#pragma once

#include <string_view>

#include "jq/node.hpp"

// The language's own forms. Each function picks the fastest node that fits its operands.

namespace weir::jq {

using Operation = Value (*)(Run&, Value left, Value right);

// paths.cpp
const Node* make_identity(Graph& graph);
const Node* make_pipe(Graph& graph, const Node* left, const Node* right);
const Node* make_index(Graph& graph, const Node* target, const Node* key, bool optional);
const Node* make_slice(Graph& graph, const Node* target, const Node* from, const Node* to, bool optional);
/// `.[]`
const Node* make_iteration(Graph& graph, bool optional = false);
/// The keys of a path such as `.a.b[0]`; none for any other node.
std::span<const Value> constant_path(const Node& node);

// branches.cpp
const Node* make_comma(Graph& graph, Nodes branches);
/// The branches of `a, b, c`; none for any other node.
std::span<const Node* const> comma_branches(const Node& node);
const Node* make_conditional(Graph& graph, const Node* condition, const Node* then, const Node* otherwise);
const Node* make_select(Graph& graph, const Node* condition);
const Node* make_alternative(Graph& graph, const Node* left, const Node* right);
/// `handler` may be null.
const Node* make_try(Graph& graph, const Node* body, const Node* handler);

// operators.cpp
const Node* make_binary(Graph& graph, std::string_view sign, const Node* left, const Node* right);
const Node* make_negation(Graph& graph, const Node* operand);
const Node* make_assignment(Graph& graph, std::string_view sign, const Node* path, const Node* value);

// construction.cpp
const Node* make_array(Graph& graph, const Node* elements);
/// A key and a value for each member.
const Node* make_object(Graph& graph, Nodes parts);
/// Each part yields strings.
const Node* make_interpolation(Graph& graph, Nodes parts);

// functions.cpp; `hops` counts the frames between here and the one that is meant.
const Node* make_variable(Graph& graph, size_t hops);
const Node* make_supplied_variable(Graph& graph, size_t index);
const Node* make_parameter(Graph& graph, size_t hops, bool many);
/// The body sees the frame `hops` away, and then one for each argument. It is null during a recursion.
const Node* make_call(Graph& graph, const Node* const& body, size_t hops, const Nodes& arguments);
/// The body sees one more frame.
const Node* make_label(Graph& graph, const Node* body);
const Node* make_break(Graph& graph, size_t hops);

// bindings.cpp
/// Binds a value in one frame, and then each output of each step of an alternative in one more. All
/// alternatives have as many steps.
struct Pattern {
  std::vector<Nodes> alternatives;
};
const Node* make_binding(Graph& graph, const Node* source, Pattern pattern, const Node* body);
const Node* make_reduce(Graph& graph, const Node* source, Pattern pattern, const Node* start,
                        const Node* update);
const Node* make_foreach(Graph& graph, const Node* source, Pattern pattern, const Node* start,
                         const Node* update, const Node* extract);

}  // namespace weir::jq
