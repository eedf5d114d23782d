#include "jq/compiler.hpp"

#include <algorithm>

#include "jq/access.hpp"
#include "jq/arithmetic.hpp"
#include "jq/parser.hpp"
#include "record/json_writer.hpp"

namespace weir::jq {
namespace {

using Rule = Syntax::Rule;

// For the rules whose parts are all expressions in the same scope.
const Node* combine(Graph& graph, const Syntax& syntax, Nodes parts) {
  switch (syntax.rule) {
    case Rule::identity:
      return make_identity(graph);
    case Rule::array:
      return parts.empty() ? graph.constant(Value::array({})) : make_array(graph, parts[0]);
    case Rule::index:
      return make_index(graph, parts[0], parts[1], syntax.optional);
    case Rule::slice:
      return make_slice(graph, parts[0], parts[1], parts[2], syntax.optional);
    case Rule::iterate:
      return make_pipe(graph, parts[0], make_iteration(graph, syntax.optional));
    case Rule::pipe:
      return make_pipe(graph, parts[0], parts[1]);
    case Rule::comma:
      return make_comma(graph, std::move(parts));
    case Rule::binary:
      return make_binary(graph, syntax.text, parts[0], parts[1]);
    case Rule::assignment:
      return make_assignment(graph, syntax.text, parts[0], parts[1]);
    case Rule::negation:
      return make_negation(graph, parts[0]);
    case Rule::conditional:
      return make_conditional(graph, parts[0], parts[1], parts[2]);
    case Rule::attempt:
      return make_try(graph, parts[0], parts.size() > 1 ? parts[1] : nullptr);
    default:
      assertion_failed("the rule is an expression");
  }
}

void check_key(const Node& key, const Syntax& syntax) {
  const Value value = key.constant();
  if (!value.present() || value.is(Kind::string)) return;
  Arena arena;
  Run run(arena);
  refuse_key(run, value);
  throw SourceFault{std::string(run.error().raw()), syntax.offset};
}

}  // namespace

const Node* Compiler::program(std::string_view source) {
  const Syntax& module = sources_.emplace_back(parse(source, "<top-level>"));
  return compile(module.parts.back(), imports(module, {}));
}

const Node* Compiler::compile(const Syntax& syntax, Scope scope) {
  constexpr size_t most_nodes = 1'000'000;
  if (graph_.size() > most_nodes || stack_is_low(stack_floor())) {
    throw SourceFault{"the program is larger than the limit of a million expressions, or nests too deep",
                      syntax.offset};
  }
  switch (syntax.rule) {
    case Rule::number:
      return number(syntax);
    case Rule::string:
      return graph_.constant(Value::string(syntax.text));
    case Rule::interpolation:
      return interpolation(syntax, scope);
    case Rule::object:
      return object(syntax, scope);
    case Rule::variable:
      return variable(syntax, scope);
    case Rule::call:
      return call(syntax, scope);
    case Rule::builtin_call:
      return builtin_call(syntax, scope);
    case Rule::leave:
      return leave(syntax, scope);
    case Rule::binding:
    case Rule::reduce:
    case Rule::foreach:
      return binding(syntax, scope);
    case Rule::label:
      push(scope, Space::label, syntax.text);
      return make_label(graph_, compile(syntax.parts[0], scope));
    case Rule::definitions:
      for (size_t i = 0; i + 1 < syntax.parts.size(); ++i) define(syntax.parts[i], scope);
      return compile(syntax.parts.back(), scope);
    default:
      return combine(graph_, syntax, compile_parts(syntax, scope));
  }
}

Nodes Compiler::compile_parts(const Syntax& syntax, Scope scope) {
  Nodes nodes;
  for (const Syntax& part : syntax.parts) nodes.push_back(compile(part, scope));
  return nodes;
}

// A literal keeps its digits, but one that a double prints the same need not be parsed at each use.
const Node* Compiler::number(const Syntax& syntax) {
  constexpr size_t exact_digits = 15;
  const Value literal = number_from_text(syntax.text, scratch_);
  const Value parsed = literal.parsed_number();
  return graph_.constant(syntax.text.size() <= exact_digits && to_json(parsed) == syntax.text ? parsed
                                                                                              : literal);
}

const Node* Compiler::interpolation(const Syntax& syntax, Scope scope) {
  const Node* format = builtin_call({Rule::builtin_call, syntax.offset, syntax.text}, scope);
  Nodes parts;
  for (const Syntax& part : syntax.parts) {
    parts.push_back(part.rule == Rule::embedded ? make_pipe(graph_, compile(part.parts[0], scope), format)
                                                : compile(part, scope));
  }
  return make_interpolation(graph_, std::move(parts));
}

const Node* Compiler::object(const Syntax& syntax, Scope scope) {
  Nodes parts = compile_parts(syntax, scope);
  for (size_t i = 0; i < parts.size(); i += 2) check_key(*parts[i], syntax.parts[i]);
  return make_object(graph_, std::move(parts));
}

const Node* Compiler::binding(const Syntax& syntax, Scope scope) {
  const std::vector<Syntax>& parts = syntax.parts;
  const Node* source = compile(parts[0], scope);
  Scope inner = scope;
  Pattern bound = pattern(parts[1], inner);
  if (syntax.rule == Rule::binding)
    return make_binding(graph_, source, std::move(bound), compile(parts[2], inner));
  const Node* start = compile(parts[2], scope);
  const Node* update = compile(parts[3], inner);
  if (syntax.rule == Rule::reduce) return make_reduce(graph_, source, std::move(bound), start, update);
  return make_foreach(graph_, source, std::move(bound), start, update, compile(parts[4], inner));
}

// The value to take apart is in the innermost frame.
void Compiler::destructure(const Syntax& shape, Scope& scope, Nodes& steps, Names& bound) {
  if (shape.rule == Rule::variable) {
    bound.push_back({.space = Space::variable, .text = shape.text, .depth = scope.depth});
    return;
  }
  const size_t whole = scope.depth;
  const auto take = [&](const Node* key, const Syntax& part) {
    const Node* member = make_index(graph_, make_identity(graph_), key, false);
    steps.push_back(make_pipe(graph_, make_variable(graph_, scope.depth - whole), member));
    ++scope.depth;
    destructure(part, scope, steps, bound);
  };
  if (shape.rule == Rule::array) {  // jq goes from the last element, which shows in its errors
    for (size_t i = shape.parts.size(); i-- > 0;) take(graph_.constant(number_of(i)), shape.parts[i]);
    return;
  }
  for (size_t i = 0; i < shape.parts.size(); i += 2) {
    const Node* key = compile(shape.parts[i], scope);
    check_key(*key, shape.parts[i]);
    take(key, shape.parts[i + 1]);
  }
}

// With `?//`, each alternative is padded to the same depth, and then copies every variable to a common place.
Pattern Compiler::pattern(const Syntax& alternatives, Scope& scope) {
  const size_t count = alternatives.parts.size();
  Pattern result{std::vector<Nodes>(count)};
  std::vector<Names> bound(count);
  ++scope.depth;
  for (size_t i = 0; i < count; ++i) {
    Scope own = scope;
    destructure(alternatives.parts[i], own, result.alternatives[i], bound[i]);
  }
  const Node* null = graph_.constant(Value::null());
  const size_t longest = std::ranges::max(result.alternatives, {}, &Nodes::size).size();
  for (Nodes& steps : result.alternatives) steps.resize(longest, null);
  scope.depth += longest;
  if (count == 1) {
    for (size_t i = bound[0].size(); i-- > 0;) declare(scope, bound[0][i]);  // of two alike, the first counts
    return result;
  }
  for (const Names& names : bound) {
    for (const Name& name : names) {
      for (size_t i = 0; i < count; ++i) {
        const auto own = std::ranges::find(bound[i], name.text, &Name::text);
        result.alternatives[i].push_back(
            own == bound[i].end() ? null : make_variable(graph_, scope.depth - own->depth));
      }
      push(scope, Space::variable, name.text);
    }
  }
  return result;
}

}  // namespace weir::jq
