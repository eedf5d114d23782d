#include "jq/nodes/nodes.hpp"

namespace weir::jq {
namespace {

bool is_plain(const Pattern& pattern) {
  return pattern.alternatives.size() == 1 && pattern.alternatives[0].empty();
}

bool binds_once(const Pattern& pattern) {
  return pattern.alternatives.size() == 1 && !any_many(pattern.alternatives[0]);
}

bool bind_steps(std::span<const Node* const> steps, Run& run, Env env, FunctionRef<bool(Env)> body) {
  if (steps.empty()) return body(env);
  return for_each(*steps[0], run, Value::null(), env, [&](Value value) {
    const Frame frame{env, value};
    return bind_steps(steps.subspan(1), run, &frame, body);
  });
}

// An error moves on to the next alternative, unless `stopped` says that it came from beyond the body.
template <class F>
bool bind(const Pattern& pattern, Run& run, Value value, Env env, const bool& stopped, F&& body) {
  const Frame frame{env, value};
  if (is_plain(pattern)) return body(&frame);
  for (const Nodes& steps : pattern.alternatives) {
    if (bind_steps(steps, run, &frame, body)) return true;
    if (stopped) break;
  }
  return false;
}

class Binding final : public PathNode<Binding> {
 public:
  Binding(const Node* source, Pattern pattern, const Node* body)
      : PathNode(source->many() || body->many() || !binds_once(pattern)),
        source_(*source),
        pattern_(std::move(pattern)),
        body_(*body) {}

  Value single(Run& run, Value input, Env env) const override {
    if (!is_plain(pattern_)) return Node::single(run, input, env);
    const Frame frame{env, JQ_TRY(source_.single(run, input, env))};
    return body_.single(run, input, &frame);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    bool stopped = false;
    const auto noting = noting_a_stop<Item>(emit, stopped);
    const FunctionRef<bool(Item)> to = pattern_.alternatives.size() == 1 ? emit : noting;
    return for_each(source_, run, value_of(input), env, [&](Value value) {
      return bind(pattern_, run, value, env, stopped,
                  [&](Env inner) { return for_each(body_, run, input, inner, to); });
    });
  }

 private:
  const Node& source_;
  Pattern pattern_;
  const Node& body_;
};

class Reduce final : public Node {
 public:
  Reduce(const Node* source, Pattern pattern, const Node* start, const Node* update)
      : Node(start->many()),
        source_(*source),
        pattern_(std::move(pattern)),
        start_(*start),
        update_(*update) {}

  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    return for_each(start_, run, input, env,
                    [&](Value start) { return pass(fold(run, input, env, start), emit); });
  }

 private:
  Value fold(Run& run, Value input, Env env, Value state) const {
    const auto update = [&](Env inner) {
      return for_each(update_, run, std::exchange(state, Value::null()), inner, [&](Value next) {
        state = next;
        return true;
      });
    };
    const bool ended = source_.each(
        run, input, env, [&](Value item) { return bind(pattern_, run, item, env, false, update); });
    return ended ? state : raised;
  }

  const Node& source_;
  Pattern pattern_;
  const Node& start_;
  const Node& update_;
};

class Foreach final : public PathNode<Foreach> {
 public:
  Foreach(const Node* source, Pattern pattern, const Node* start, const Node* update, const Node* extract)
      : PathNode(true),
        source_(*source),
        pattern_(std::move(pattern)),
        start_(*start),
        update_(*update),
        extract_(*extract) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    bool stopped = false;
    const auto to = noting_a_stop<Item>(emit, stopped);
    return start_.each(run, value_of(input), env, [&](Value state) {
      return for_each(source_, run, input, env, [&](Item item) {
        return bind(pattern_, run, value_of(item), env, stopped,
                    [&](Env inner) { return advance<Item>(run, item, inner, state, to); });
      });
    });
  }

 private:
  template <class Item>
  bool advance(Run& run, Item item, Env env, Value& state, Emit<Item> emit) const {
    return for_each(update_, run, std::exchange(state, Value::null()), env, [&](Value next) {
      state = next;
      return for_each(extract_, run, beside(item, next), env, emit);
    });
  }

  const Node& source_;
  Pattern pattern_;
  const Node& start_;
  const Node& update_;
  const Node& extract_;
};

}  // namespace

const Node* make_binding(Graph& graph, const Node* source, Pattern pattern, const Node* body) {
  return graph.add<Binding>(source, std::move(pattern), body);
}

const Node* make_reduce(Graph& graph, const Node* source, Pattern pattern, const Node* start,
                        const Node* update) {
  return graph.add<Reduce>(source, std::move(pattern), start, update);
}

const Node* make_foreach(Graph& graph, const Node* source, Pattern pattern, const Node* start,
                         const Node* update, const Node* extract) {
  return graph.add<Foreach>(source, std::move(pattern), start, update, extract);
}

}  // namespace weir::jq
