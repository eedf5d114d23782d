#include <array>

#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/compare.hpp"
#include "jq/nodes/nodes.hpp"

namespace weir::jq {
namespace {

class First final : public PathNode<First> {
 public:
  explicit First(const Nodes& arguments) : PathNode(false), source_(*arguments[0]) {}

  Value single(Run& run, Value input, Env env) const override {
    return first_output(source_, run, input, env);
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    bool accepted = false;
    const bool ended = for_each(source_, run, input, env, [&](Item item) {
      accepted = emit(item);
      return false;
    });
    return ended || accepted;
  }

 private:
  const Node& source_;
};

/// `limit` takes the first outputs, and `skip` takes the rest.
template <bool takes_first>
class Counted final : public PathNode<Counted<takes_first>> {
 public:
  explicit Counted(const Nodes& arguments)
      : PathNode<Counted>(true), count_(*arguments[0]), source_(*arguments[1]) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return count_.each(run, value_of(input), env, [&](Value left) {
      const int sign = compare(run, left, Value::integer(0));
      if (sign < 0)
        return !is_raised(run.fail("{} doesn't support negative count", takes_first ? "limit" : "skip"));
      if (takes_first && sign == 0) return true;
      bool satisfied = false;
      const bool ended = for_each(source_, run, input, env, [&](Item item) {
        left = subtract(run, left, Value::integer(1));
        if (is_raised(left)) return false;
        if (!takes_first && left.as_double() >= 0) return true;
        if (!emit(item)) return false;
        satisfied = takes_first && left.as_double() <= 0;
        return !satisfied;
      });
      return ended || satisfied;
    });
  }

 private:
  const Node& count_;
  const Node& source_;
};

// These two loop where they can, and recurse only where a generator makes the way fork.
class Recursion final : public PathNode<Recursion> {
 public:
  explicit Recursion(const Nodes& arguments) : PathNode(true), next_(*arguments[0]) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    if constexpr (std::is_same_v<Item, Value>) {
      for (; !next_.many(); input = next_.single(run, input, env)) {
        if (is_signal(input)) return is_nothing(input);
        if (!emit(input)) return false;
        run.step();
      }
    }
    return emit(input) &&
           for_each(next_, run, input, env, [&](Item child) { return walk(run, child, env, emit); });
  }

 private:
  const Node& next_;
};

class Until final : public PathNode<Until> {
 public:
  explicit Until(const Nodes& arguments)
      : PathNode(any_many(arguments)), condition_(*arguments[0]), next_(*arguments[1]) {}

  Value single(Run& run, Value input, Env env) const override {
    while (!JQ_TRY(condition_.single(run, input, env)).truthy()) {
      run.step();
      input = JQ_TRY(next_.single(run, input, env));
    }
    return input;
  }
  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    return condition_.each(run, value_of(input), env, [&](Value verdict) {
      if (verdict.truthy()) return emit(input);
      return for_each(next_, run, input, env, [&](Item next) { return walk(run, next, env, emit); });
    });
  }

 private:
  const Node& condition_;
  const Node& next_;
};

class Repetition final : public PathNode<Repetition> {
 public:
  explicit Repetition(const Nodes& arguments) : PathNode(true), source_(*arguments[0]) {}

  template <class Item>
  bool walk(Run& run, Item input, Env env, Emit<Item> emit) const {
    while (for_each(source_, run, input, env, emit)) {
    }
    return false;
  }

 private:
  const Node& source_;
};

bool count(Run& run, Value from, Value upto, Value by, Emit<Value> emit) {
  const int direction = compare(run, by, Value::integer(0));
  if (direction == 0) return true;
  upto = upto.parsed_number();
  const auto before_end = [&](Value at) {
    const bool whole = at.form() == Form::integer && upto.form() == Form::integer;
    if (whole)
      return direction > 0 ? at.as_integer() < upto.as_integer() : at.as_integer() > upto.as_integer();
    return direction > 0 ? compare(run, at, upto) < 0 : compare(run, at, upto) > 0;
  };
  for (Value at = from; !is_raised(at); at = add(run, at, by)) {
    if (!before_end(at)) return true;
    run.step();
    if (!emit(at)) return false;
  }
  return false;
}

bool range(Run& run, Value input, Env env, const Nodes& arguments, Emit<Value> emit) {
  return arguments[0]->each(run, input, env, [&](Value from) {
    return arguments[1]->each(run, input, env, [&](Value upto) {
      if (arguments.size() == 3) {
        return arguments[2]->each(run, input, env,
                                  [&](Value by) { return count(run, from, upto, by, emit); });
      }
      if (!from.is(Kind::number) || !upto.is(Kind::number))
        return !is_raised(run.fail("Range bounds must be numeric"));
      return count(run, from, upto, Value::integer(1), emit);
    });
  });
}

Value last(Run& run, Value input, Env env, const Nodes& arguments) {
  Value result = nothing;
  const bool ended = arguments[0]->each(run, input, env, [&](Value output) {
    result = output;
    return true;
  });
  return ended ? result : raised;
}

constexpr auto builtins = std::to_array<Builtin>({
    {"empty", "No output.", [](Graph& graph, const Nodes&) { return make_comma(graph, {}); }},
    {"error", "Raises the input as an error.", [](Run& run, Value input) { return run.raise(input); }},
    {"error($message)", "Raises an error.",
     [](Run& run, Value, Value message) { return run.raise(message); }},
    {"select(condition)", "The input, if the condition is true.",
     [](Graph& graph, const Nodes& arguments) { return make_select(graph, arguments[0]); }},
    {"range($upto)", "The numbers from 0 up to, but without, the bound.", "range(0; $upto)"},
    {"range($from; $upto)", "The numbers from one bound up to, but without, the other.", range},
    {"range($from; $upto; $by)", "The same in steps, which may be negative.", range},
    {"first(f)", "The first output.", maker<First>},
    {"last(f)", "The last output.", last},
    {"nth($n; f)", "The output numbered n, from 0.",
     R"(if $n < 0 then error("nth doesn't support negative indices") else first(skip($n; f)) end)"},
    {"limit($n; f)", "The first n outputs.", maker<Counted<true>>},
    {"skip($n; f)", "All but the first n outputs.", maker<Counted<false>>},
    {"isempty(f)", "Whether there is no output.", "first((f | false), true)"},
    {"any", "Whether any element is true.", "any(.[]; .)"},
    {"any(condition)", "Whether any element meets the condition.", "any(.[]; condition)"},
    {"any(f; condition)", "Whether any output meets the condition.",
     "first(f | condition | select(.) | true) // false"},
    {"all", "Whether every element is true.", "all(.[]; .)"},
    {"all(condition)", "Whether every element meets the condition.", "all(.[]; condition)"},
    {"all(f; condition)", "Whether every output meets the condition.", "any(f; condition | not) | not"},
    {"IN(f)", "Whether the input is one of the outputs.", "any(f == .; .)"},
    {"IN(source; f)", "Whether any output of the source is one of the outputs.", "any(source == f; .)"},
    {"until(condition; next)", "Applies next until the condition holds.", maker<Until>},
    {"while(condition; next)", "The input and each result of applying next, while the condition holds.",
     "select(condition) | recurse(next; condition)"},
    {"repeat(f)", "The outputs for the same input, over and over.", maker<Repetition>},
    {"recurse", "The input and every value within it; also written `..`.", "recurse(.[]?)"},
    {"recurse(f)", "The input, the outputs for it, the outputs for those, and so on.", maker<Recursion>},
    {"recurse(f; condition)", "The same, while the condition holds.", "recurse(f | select(condition))"},
});

}  // namespace

Family control_builtins() { return {"Generators and control", builtins}; }

}  // namespace weir::jq
