#include <array>
#include <cmath>

#include "jq/access.hpp"
#include "jq/arithmetic.hpp"
#include "jq/compare.hpp"
#include "jq/nodes/nodes.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

template <bool wanted>
Value equality(Run& run, Value left, Value right) {
  return Value::boolean(equal(run, left, right) == wanted);
}

template <class Test>
Value ordering(Run& run, Value left, Value right) {
  if (left.is(Kind::number) && right.is(Kind::number)) {
    const Value a = left.parsed_number();
    const Value b = right.parsed_number();
    if (a.form() == Form::integer && b.form() == Form::integer)
      return Value::boolean(Test()(a.as_integer(), b.as_integer()));
    if (std::islessgreater(a.as_double(), b.as_double()))
      return Value::boolean(Test()(a.as_double(), b.as_double()));
  }
  return Value::boolean(Test()(compare(run, left, right), 0));
}

class Binary : public Node {
 public:
  Binary(Operation operation, const Node* left, const Node* right)
      : Node(left->many() || right->many()), operation_(operation), left_(*left), right_(*right) {}

  Value single(Run& run, Value input, Env env) const override {
    const Value right = JQ_TRY(right_.single(run, input, env));
    return operation_(run, JQ_TRY(left_.single(run, input, env)), right);
  }
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    return for_each(right_, run, input, env, [&](Value right) {
      return for_each(left_, run, input, env,
                      [&](Value left) { return pass(operation_(run, left, right), emit); });
    });
  }

 private:
  Operation operation_;
  const Node& left_;
  const Node& right_;
};

template <Operation operation>
class WithConstant final : public Node {
 public:
  WithConstant(const Node* left, Value right)
      : Node(false), left_(*left), right_(right), parsed_(right.parsed_number()) {}
  Value single(Run& run, Value input, Env env) const override {
    const Value left = JQ_TRY(left_.single(run, input, env));
    return operation(run, left, left.form() == Form::integer ? parsed_ : right_);
  }

 private:
  const Node& left_;
  Value right_;
  Value parsed_;  // beside an integer, the spelling of a number such as 1e12 does not matter
};

template <Operation operation>
const Node* make_operator(Graph& graph, const Node* left, const Node* right) {
  if (left->many() || !right->constant().present()) return graph.add<Binary>(operation, left, right);
  return graph.fold(graph.add<WithConstant<operation>>(left, right->constant()), {&left, 1});
}

/// `or` is settled by a true left side, and `and` by a false one.
template <bool settling>
class Logic final : public Node {
 public:
  Logic(const Node* left, const Node* right)
      : Node(left->many() || right->many()), left_(*left), right_(*right) {}

  Value single(Run& run, Value input, Env env) const override {
    if (JQ_TRY(left_.single(run, input, env)).truthy() == settling) return Value::boolean(settling);
    return Value::boolean(JQ_TRY(right_.single(run, input, env)).truthy());
  }
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    return left_.each(run, input, env, [&](Value left) {
      if (left.truthy() == settling) return emit(Value::boolean(settling));
      return for_each(right_, run, input, env,
                      [&](Value right) { return emit(Value::boolean(right.truthy())); });
    });
  }

 private:
  const Node& left_;
  const Node& right_;
};

// A place for which `change` gives nothing is deleted after all others have been changed.
Value change_paths(const Node& path, Run& run, Value input, Env env, Change change) {
  ArrayBuilder deleted(run.arena, 0);
  Value result = input;
  const bool ended = each_path(path, run, input, env, [&](Value keys) {
    const Value edited = edit_path(run, result, keys.elements(run.arena), [&](Value old) {
      const Value changed = change(old);
      if (is_nothing(changed)) deleted.add(keys);
      return is_nothing(changed) ? untouched : changed;
    });
    if (edited.present()) result = edited;
    return !is_raised(edited);
  });
  if (!ended) return raised;
  return deleted.elements().empty() ? result : delete_paths(run, result, deleted.finish());
}

/// `path |= value` if there is no operation; otherwise `value` sees the input, and not the place.
class Assignment final : public Node {
 public:
  Assignment(Operation operation, const Node* path, const Node* value)
      : Node(operation != nullptr && value->many()),
        operation_(operation),
        path_(*path),
        value_(*value),
        direct_(path->editable()) {}

  Value single(Run& run, Value input, Env env) const override {
    if (operation_ != nullptr) return assign(run, input, env, JQ_TRY(value_.single(run, input, env)));
    return apply(run, input, env, [&](Value old) { return first_output(value_, run, old, env); });
  }
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    if (!many()) return Node::each(run, input, env, emit);
    return value_.each(run, input, env,
                       [&](Value value) { return pass(assign(run, input, env, value), emit); });
  }

 private:
  Value assign(Run& run, Value input, Env env, Value value) const {
    return apply(run, input, env, [&](Value old) { return operation_(run, old, value); });
  }
  Value apply(Run& run, Value input, Env env, Change change) const {
    if (!direct_) return change_paths(path_, run, input, env, change);
    const Value edited = path_.edit(run, input, env, change);
    if (edited.form() == Form::absent) return input;
    return is_nothing(edited) ? Value::null() : edited;
  }

  Operation operation_;
  const Node& path_;
  const Node& value_;
  bool direct_;
};

struct Operator {
  std::string_view sign;
  const Node* (*make)(Graph&, const Node* left, const Node* right);
  Operation assigning = nullptr;  ///< For the sign followed by `=`.
};

template <class T>
const Node* make_node(Graph& graph, const Node* left, const Node* right) {
  return graph.add<T>(left, right);
}

constexpr auto operators = std::to_array<Operator>({
    {"+", make_operator<add>, add},
    {"-", make_operator<subtract>, subtract},
    {"*", make_operator<multiply>, multiply},
    {"/", make_operator<divide>, divide},
    {"%", make_operator<modulo>, modulo},
    {"==", make_operator<equality<true>>},
    {"!=", make_operator<equality<false>>},
    {"<", make_operator<ordering<std::less<>>>},
    {"<=", make_operator<ordering<std::less_equal<>>>},
    {">", make_operator<ordering<std::greater<>>>},
    {">=", make_operator<ordering<std::greater_equal<>>>},
    {"and", make_node<Logic<false>>},
    {"or", make_node<Logic<true>>},
    {"//", make_alternative, [](Run&, Value old, Value value) { return old.truthy() ? old : value; }},
    {"", nullptr, [](Run&, Value, Value value) { return value; }},
    {"|", nullptr, nullptr},
});

const Operator& operator_for(std::string_view sign) {
  for (const Operator& candidate : operators) {
    if (candidate.sign == sign) return candidate;
  }
  assertion_failed("the parser knows the same operators");
}

Value negate_left(Run& run, Value value, Value) { return negate(run, value); }

}  // namespace

const Node* make_binary(Graph& graph, std::string_view sign, const Node* left, const Node* right) {
  return operator_for(sign).make(graph, left, right);
}

const Node* make_negation(Graph& graph, const Node* operand) {
  return make_operator<negate_left>(graph, operand, graph.constant(Value::null()));
}

const Node* make_assignment(Graph& graph, std::string_view sign, const Node* path, const Node* value) {
  sign.remove_suffix(1);
  return graph.add<Assignment>(operator_for(sign).assigning, path, value);
}

}  // namespace weir::jq
