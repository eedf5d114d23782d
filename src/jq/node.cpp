#include "jq/node.hpp"

#include <algorithm>

#include "record/json_characters.hpp"
#include "record/keep.hpp"

namespace weir::jq {
namespace {

class Literal final : public Node {
 public:
  explicit Literal(Value value) : Node(false), value_(value) {}
  Value single(Run&, Value, Env) const override { return value_; }
  Value constant() const override { return value_; }

 private:
  Value value_;
};

}  // namespace

Value Node::single(Run& run, Value input, Env env) const {
  Value result = raised;
  const bool ended = each(run, input, env, [&](Value output) {
    result = output;
    return false;
  });
  return ended ? nothing : result;
}

bool Node::each(Run& run, Value input, Env env, Emit<Value> emit) const {
  return pass(single(run, input, env), emit);
}

bool Node::each_place(Run& run, Place input, Env env, Emit<Place> emit) const {
  return each(run, input.value, env, [&](Value output) { return emit(beside(input, output)); });
}

Value Node::edit(Run&, Value, Env, Change) const { assertion_failed("editable()"); }

bool any_many(std::span<const Node* const> nodes) { return std::ranges::any_of(nodes, &Node::many); }

bool each_combination(std::span<const Node* const> nodes, Run& run, Value input, Env env, Value* values,
                      FunctionRef<bool()> visit) {
  if (nodes.empty()) return visit();
  const size_t last = nodes.size() - 1;
  return for_each(*nodes[last], run, input, env, [&](Value value) {
    values[last] = value;
    return each_combination(nodes.first(last), run, input, env, values, visit);
  });
}

void Graph::adopt(Node* node) { nodes_.push_back(std::unique_ptr<Node>(node)); }

Value Graph::keep(Value value) {
  if (value.form() == Form::string && std::ranges::none_of(value.raw(), needs_json_escape)) {
    value = Value::plain_string(value.raw());
  }
  return make_constant(value, constants_);
}

const Node* Graph::constant(Value value) { return add<Literal>(keep(value)); }

const Node* Graph::fold(const Node* node, std::span<const Node* const> operands) {
  if (!std::ranges::all_of(operands, [](const Node* operand) { return operand->constant().present(); }))
    return node;
  constexpr size_t largest_folded = size_t{16} << 20;
  Arena scratch(largest_folded);
  Run run(scratch);
  try {
    const Value value = node->single(run, Value::null(), nullptr);
    return is_signal(value) ? node : constant(value);
  } catch (const LimitExceeded&) {
    return node;  // the limit applies if and when it runs
  }
}

}  // namespace weir::jq
