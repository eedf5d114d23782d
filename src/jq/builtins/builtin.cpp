#include "jq/builtins/builtin.hpp"

#include <algorithm>
#include <array>

namespace weir::jq {
namespace {

template <class... Arguments>
class Application final : public Node {
 public:
  Application(Function<Arguments...> function, const Nodes& arguments)
      : Node(any_many(arguments)), function_(function) {
    for (size_t i = 0; i != arguments_.size(); ++i) arguments_[i] = arguments[i];
  }

  Value single(Run& run, Value input, [[maybe_unused]] Env env) const override {
    Values values;
    for (size_t i = values.size(); i-- > 0;) values[i] = JQ_TRY(arguments_[i]->single(run, input, env));
    return call(run, input, values);
  }
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    Values values;
    return each_combination(arguments_, run, input, env, values.data(),
                            [&] { return pass(call(run, input, values), emit); });
  }

 private:
  using Values = std::array<Value, sizeof...(Arguments)>;

  Value call(Run& run, Value input, const Values& values) const {
    return std::apply([&](auto... arguments) { return function_(run, input, arguments...); }, values);
  }

  Function<Arguments...> function_;
  std::array<const Node*, sizeof...(Arguments)> arguments_{};
};

class FilterApplication final : public Node {
 public:
  FilterApplication(FilterFunction function, Nodes arguments)
      : Node(false), function_(function), arguments_(std::move(arguments)) {}
  Value single(Run& run, Value input, Env env) const override {
    return function_(run, input, env, arguments_);
  }

 private:
  FilterFunction function_;
  Nodes arguments_;
};

class Generation final : public Node {
 public:
  Generation(Generator generator, Nodes arguments)
      : Node(true), generator_(generator), arguments_(std::move(arguments)) {}
  bool each(Run& run, Value input, Env env, Emit<Value> emit) const override {
    return generator_(run, input, env, arguments_, emit);
  }

 private:
  Generator generator_;
  Nodes arguments_;
};

struct NodeFor {
  Graph& graph;
  const Nodes& arguments;

  template <class... Arguments>
  const Node* operator()(Function<Arguments...> function) const {
    WEIR_ASSERT(arguments.size() == sizeof...(Arguments));
    return graph.add<Application<Arguments...>>(function, arguments);
  }
  const Node* operator()(FilterFunction function) const {
    return graph.add<FilterApplication>(function, arguments);
  }
  const Node* operator()(Generator generator) const { return graph.add<Generation>(generator, arguments); }
  const Node* operator()(Maker make) const { return make(graph, arguments); }
  const Node* operator()(Definition) const { assertion_failed("the compiler expands definitions"); }
  const Node* operator()(LeftOut) const { assertion_failed("the compiler refuses what is left out"); }
};

}  // namespace

size_t Builtin::arity() const { return signature.contains('(') ? std::ranges::count(signature, ';') + 1 : 0; }

std::span<const Family> builtin_families() {
  static const std::array families{type_builtins(),   control_builtins(),    array_builtins(),
                                   object_builtins(), path_builtins(),       string_builtins(),
                                   regex_builtins(),  format_builtins(),     math_builtins(),
                                   date_builtins(),   identifier_builtins(), process_builtins()};
  return families;
}

const Builtin* find_builtin(std::string_view name, size_t arity) {
  for (const Family& family : builtin_families()) {
    for (const Builtin& builtin : family.builtins) {
      if (builtin.signature[0] == name[0] && builtin.name() == name && builtin.arity() == arity)
        return &builtin;
    }
  }
  return nullptr;
}

const Node* make_builtin(Graph& graph, const Builtin& builtin, const Nodes& arguments) {
  return std::visit(NodeFor{graph, arguments}, builtin.implementation);
}

}  // namespace weir::jq
