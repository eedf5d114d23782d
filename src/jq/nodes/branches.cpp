#include "jq/nodes/nodes.hpp"

namespace weir::jq {
namespace {

/// Without any branch, it is `empty`.
class Comma final : public PathNode<Comma> {
 public:
  explicit Comma(Nodes all) : PathNode(!all.empty()), branches(std::move(all)) {}

  Value single(Run&, Value, Env) const override { return nothing; }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    for (const Node* branch : branches) {
      if (!for_each(*branch, run, input, env, emit)) return false;
    }
    return true;
  }

  const Nodes branches;
};

class Conditional final : public PathNode<Conditional> {
 public:
  Conditional(const Node* condition, const Node* then, const Node* otherwise)
      : PathNode(condition->many() || then->many() || otherwise->many()),
        condition_(*condition),
        then_(*then),
        otherwise_(*otherwise) {}

  Value single(Run& run, Value input, Env env) const override {
    return branch(JQ_TRY(condition_.single(run, input, env))).single(run, input, env);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(condition_, run, value_of(input), env,
                    [&](Value verdict) { return for_each(branch(verdict), run, input, env, emit); });
  }

 private:
  const Node& branch(Value verdict) const { return verdict.truthy() ? then_ : otherwise_; }

  const Node& condition_;
  const Node& then_;
  const Node& otherwise_;
};

class Select final : public PathNode<Select> {
 public:
  explicit Select(const Node* condition) : PathNode(condition->many()), condition_(*condition) {}

  Value single(Run& run, Value input, Env env) const override {
    return JQ_TRY(condition_.single(run, input, env)).truthy() ? input : nothing;
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(condition_, run, value_of(input), env,
                    [&](Value verdict) { return !verdict.truthy() || emit(input); });
  }
  bool editable() const override { return !many(); }
  Value edit(Run& run, Value input, Env env, Change change) const override {
    const Value selected = single(run, input, env);
    if (!is_signal(selected)) return change(input);
    return is_nothing(selected) ? untouched : raised;
  }

 private:
  const Node& condition_;
};

class Alternative final : public PathNode<Alternative> {
 public:
  Alternative(const Node* left, const Node* right)
      : PathNode(left->many() || right->many()), left_(*left), right_(*right) {}

  Value single(Run& run, Value input, Env env) const override {
    const Value left = left_.single(run, input, env);
    return left.truthy() || is_raised(left) ? left : right_.single(run, input, env);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    bool found = false;
    const bool ended = for_each(left_, run, input, env, [&](Item item) {
      if (!value_of(item).truthy()) return true;
      found = true;
      return emit(item);
    });
    return ended && (found || for_each(right_, run, input, env, emit));
  }

 private:
  const Node& left_;
  const Node& right_;
};

class Try final : public PathNode<Try> {
 public:
  Try(const Node* body, const Node* handler)
      : PathNode(body->many() || handler->many()), body_(*body), handler_(*handler) {}

  Value single(Run& run, Value input, Env env) const override {
    const Value result = body_.single(run, input, env);
    return is_raised(result) ? handler_.single(run, run.error(), env) : result;
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    const Ending ending =
        watch<Item>(emit, [&](Emit<Item> to) { return for_each(body_, run, input, env, to); });
    if (ending != Ending::raised) return ending == Ending::finished;
    return for_each(handler_, run, beside(input, run.error()), env, emit);
  }

 private:
  const Node& body_;
  const Node& handler_;
};

}  // namespace

const Node* make_comma(Graph& graph, Nodes branches) { return graph.add<Comma>(std::move(branches)); }

std::span<const Node* const> comma_branches(const Node& node) {
  const auto* comma = dynamic_cast<const Comma*>(&node);
  return comma == nullptr ? std::span<const Node* const>() : comma->branches;
}

const Node* make_conditional(Graph& graph, const Node* condition, const Node* then, const Node* otherwise) {
  return graph.add<Conditional>(condition, then, otherwise);
}

const Node* make_select(Graph& graph, const Node* condition) { return graph.add<Select>(condition); }

const Node* make_alternative(Graph& graph, const Node* left, const Node* right) {
  return graph.add<Alternative>(left, right);
}

const Node* make_try(Graph& graph, const Node* body, const Node* handler) {
  return graph.add<Try>(body, handler == nullptr ? make_comma(graph, {}) : handler);
}

}  // namespace weir::jq
