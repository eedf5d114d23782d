#include <alloca.h>

#include "jq/nodes/nodes.hpp"

namespace weir::jq {
namespace {

Env outward(Env env, size_t hops) {
  for (; hops > 0; --hops) env = env->outer;
  return env;
}

class Variable final : public Node {
 public:
  explicit Variable(size_t hops) : Node(false), hops_(hops) {}
  Value single(Run&, Value, Env env) const override { return outward(env, hops_)->value; }

 private:
  size_t hops_;
};

class SuppliedVariable final : public Node {
 public:
  explicit SuppliedVariable(size_t index) : Node(false), index_(index) {}
  Value single(Run& run, Value, Env) const override { return or_null(run.variables[index_]); }

 private:
  size_t index_;
};

class Parameter final : public PathNode<Parameter> {
 public:
  Parameter(size_t hops, bool many) : PathNode(many), hops_(hops) {}

  const Frame& argument(Env env) const { return *outward(env, hops_); }
  Value single(Run& run, Value input, Env env) const override {
    run.descend();
    const Frame& frame = argument(env);
    return frame.filter->single(run, input, frame.filter_frame);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    const Frame& frame = argument(env);
    return for_each(*frame.filter, run, input, frame.filter_frame, emit);
  }

 private:
  size_t hops_;
};

class Call final : public PathNode<Call> {
 public:
  Call(const Node* const& body, size_t hops, const Nodes& arguments)
      : PathNode(body == nullptr || body->many()), body_(body), hops_(hops) {
    for (const Node* filter : arguments)
      arguments_.push_back({filter, dynamic_cast<const Parameter*>(filter)});
  }

  Value single(Run& run, Value input, Env env) const override {
    run.descend();
    return body_->single(run, input, enter(env, alloca(frame_bytes())));
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return for_each(*body_, run, input, enter(env, alloca(frame_bytes())), emit);
  }

 private:
  struct Argument {
    const Node* filter;
    const Parameter* handed_on;  // or else a recursion would wrap its argument once more at each level
  };

  size_t frame_bytes() const { return arguments_.size() * sizeof(Frame); }
  Env enter(Env caller, void* memory) const {
    auto* frame = static_cast<Frame*>(memory);
    Env env = outward(caller, hops_);
    for (const auto& [filter, handed_on] : arguments_) {
      *frame = handed_on == nullptr ? Frame{nullptr, {}, filter, caller} : handed_on->argument(caller);
      frame->outer = env;
      env = frame++;
    }
    return env;
  }

  const Node* const& body_;
  size_t hops_;
  std::vector<Argument> arguments_;
};

class Label final : public PathNode<Label> {
 public:
  explicit Label(const Node* body) : PathNode(body->many()), body_(*body) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    const Frame frame{env};
    const Ending ending =
        watch<Item>(emit, [&](Emit<Item> to) { return for_each(body_, run, input, &frame, to); });
    return ending == Ending::finished || (ending == Ending::raised && run.label() == &frame);
  }

 private:
  const Node& body_;
};

class Break final : public Node {
 public:
  Break(size_t hops, Value error) : Node(false), hops_(hops), error_(error) {}
  Value single(Run& run, Value, Env env) const override { return run.raise(error_, outward(env, hops_)); }

 private:
  size_t hops_;
  Value error_;
};

}  // namespace

const Node* make_variable(Graph& graph, size_t hops) { return graph.add<Variable>(hops); }

const Node* make_supplied_variable(Graph& graph, size_t index) { return graph.add<SuppliedVariable>(index); }

const Node* make_parameter(Graph& graph, size_t hops, bool many) { return graph.add<Parameter>(hops, many); }

const Node* make_call(Graph& graph, const Node* const& body, size_t hops, const Nodes& arguments) {
  return graph.add<Call>(body, hops, arguments);
}

const Node* make_label(Graph& graph, const Node* body) { return graph.add<Label>(body); }

const Node* make_break(Graph& graph, size_t hops) {
  const Member mark{Value::string("__jq"), Value::integer(0)};
  return graph.add<Break>(hops, graph.keep(Value::object({&mark, 1})));
}

}  // namespace weir::jq
