#include <algorithm>
#include <array>
#include <cmath>

#include "jq/access.hpp"
#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/compare.hpp"
#include "jq/nodes/nodes.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

// What to do with an array and one key for each element.
using Keyed = Value (*)(Run&, std::span<const Value> values, std::span<const Value> keys);

Value sorted(Run& run, std::span<const Value> values, std::span<const Value> keys) {
  return Value::array(sort_by_keys(run, values, keys).values);
}

template <bool only_first>
Value grouped(Run& run, std::span<const Value> values, std::span<const Value> keys) {
  const Sorted order = sort_by_keys(run, values, keys);
  size_t groups = 0;
  for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    for (++end; end < values.size() && equal(run, order.keys[begin], order.keys[end]);) ++end;
    order.keys[groups++] =
        only_first ? order.values[begin] : Value::array(order.values.subspan(begin, end - begin));
  }
  return Value::array(order.keys.first(groups));
}

// Of equal keys, the least is the first and the greatest is the last.
template <bool least>
Value extreme(Run& run, std::span<const Value> values, std::span<const Value> keys) {
  if (values.empty()) return Value::null();
  size_t best = 0;
  const auto rough = [](Value key) { return key.is(Kind::number) ? key.as_double() : NAN; };
  double best_rough = rough(keys[0]);
  for (size_t i = 1; i < values.size(); ++i) {
    // Doubles that differ settle it with no branch on which is less.
    const double own = rough(keys[i]);
    const bool less =
        std::islessgreater(own, best_rough) ? own < best_rough : compare(run, keys[i], keys[best]) < 0;
    const size_t takes = less == least ? 1 : 0;
    best = std::array{best, i}[takes];
    best_rough = std::array{best_rough, own}[takes];
  }
  run.step(values.size());
  return values[best];
}

constexpr bool is_extreme(Keyed keyed) { return keyed == extreme<true> || keyed == extreme<false>; }

template <Keyed keyed>
Value by_value(Run& run, Value input) {
  if (input.is(Kind::array)) return keyed(run, input.elements(run.arena), input.elements(run.arena));
  if (is_extreme(keyed)) return run.refuse(input, input, "cannot be iterated over");
  return run.refuse(input, "cannot be sorted, as it is not an array");
}

// Its argument yields `[f]`, which for keys of one element each orders as that element does.
template <Keyed keyed>
Value by_key(Run& run, Value input, Env env, const Nodes& arguments) {
  if (input.kind() < Kind::array) return refuse_iteration(run, input);
  ArrayBuilder keys(run.arena, input.size(run.arena));
  const bool ended = each_child(run, input, [&](Value element) {
    keys.add(arguments[0]->single(run, element, env));
    return !is_signal(keys.elements().back());
  });
  if (!ended) return raised;
  if (!input.is(Kind::array)) {
    return run.refuse(
        input, keys.finish(),
        is_extreme(keyed) ? "cannot be iterated over" : "cannot be sorted, as they are not both arrays");
  }
  if (std::ranges::all_of(keys.elements(), [&](Value key) { return key.size(run.arena) == 1; })) {
    for (Value& key : keys.elements()) key = key.element(0, run.arena);
  }
  return keyed(run, input.elements(run.arena), keys.elements());
}

template <Keyed keyed>
const Node* make_by_key(Graph& graph, const Nodes& arguments) {
  return make_builtin(graph, {.implementation = by_key<keyed>}, {make_array(graph, arguments[0])});
}

Value sum(Run& run, Value input, Env env, const Nodes& arguments) {
  Value total = Value::null();
  const bool ended = arguments[0]->each(run, input, env, [&](Value item) {
    total = add(run, total, item);
    return !is_raised(total);
  });
  return ended ? total : raised;
}

void flatten_into(Run& run, Value container, double depth, ArrayBuilder& flat) {
  run.descend();
  each_child(run, container, [&](Value item) {
    if (item.is(Kind::array) && depth != 0) {
      flatten_into(run, item, depth - 1, flat);
    } else {
      flat.add(item);
    }
    return true;
  });
}

Value flatten(Run& run, Value input, Value depth) {
  if (compare(run, depth, Value::integer(0)) < 0) return run.fail("flatten depth must not be negative");
  if (input.kind() < Kind::array) return refuse_iteration(run, input);
  if (!depth.is(Kind::number)) return subtract(run, depth, Value::integer(1));
  ArrayBuilder flat(run.arena, input.size(run.arena));
  flatten_into(run, input, depth.as_double(), flat);
  return flat.finish();
}

Value reverse(Run& run, Value input) {
  if (!input.is(Kind::array)) {  // jq indexes anything whose length is not 0, and fails there
    const Value last = subtract(run, JQ_TRY(length(run, input)), Value::integer(1));
    return last.as_double() <= -1 ? Value::array({}) : index(run, input, last);
  }
  const std::span<Value> elements = run.arena.copy(input.elements(run.arena));
  std::ranges::reverse(elements);
  return Value::array(elements);
}

Value binary_search(Run& run, Value input, Value wanted) {
  if (!input.is(Kind::array)) return run.refuse(input, "cannot be searched from");
  size_t begin = 0;
  for (size_t end = input.size(run.arena); begin < end;) {
    const size_t middle = (begin + end) / 2;
    const int order = compare(run, wanted, input.element(middle, run.arena));
    if (order == 0) return number_of(middle);
    if (order < 0) {
      end = middle;
    } else {
      begin = middle + 1;
    }
  }
  return Value::integer(-1 - static_cast<int64_t>(begin));
}

constexpr auto builtins = std::to_array<Builtin>({
    {"map(f)", "An array of the outputs for each element.", "[.[] | f]"},
    {"add", "The sum of the elements, or null.", "add(.[])"},
    {"add(f)", "The sum of the outputs, or null.", sum},
    {"first", "The first element.", ".[0]"},
    {"last", "The last element.", ".[-1]"},
    {"nth($n)", "The element numbered n, from 0.", ".[$n]"},
    {"sort", "The elements in order.", by_value<sorted>},
    {"sort_by(f)", "The elements in the order of their keys; equal ones keep their order.",
     make_by_key<sorted>},
    {"group_by(f)", "An array of the elements for each key, in the order of the keys.",
     make_by_key<grouped<false>>},
    {"unique", "The elements in order, each once.", by_value<grouped<true>>},
    {"unique_by(f)", "The first element for each key, in the order of the keys.", make_by_key<grouped<true>>},
    {"min", "The least element, or null.", by_value<extreme<true>>},
    {"max", "The greatest element, or null.", by_value<extreme<false>>},
    {"min_by(f)", "The element with the least key, or null.", make_by_key<extreme<true>>},
    {"max_by(f)", "The element with the greatest key, or null.", make_by_key<extreme<false>>},
    {"reverse", "The elements backwards.", reverse},
    {"flatten", "The elements, with each array among them replaced by its own.", "flatten(infinite)"},
    {"flatten($depth)", "The same, for so many levels.", flatten},
    {"bsearch($x)", "The position of x in a sorted array, or -1 minus where it would go.", binary_search},
    {"transpose", "The columns of an array of rows, padded with null.",
     "[range(0; map(length) | max // 0) as $column | [.[][$column]]]"},
    {"combinations", "Each way of taking one element from each array.",
     ". as $all | length as $count | def from($at): if $at == $count then . else "
     "$all[$at][] as $item | . + [$item] | from($at + 1) end; [] | from(0)"},
    {"combinations(n)", "Each way of taking n elements, with repeats.",
     ". as $all | [range(n) | $all] | combinations"},
});

}  // namespace

Family array_builtins() { return {"Arrays", builtins}; }

}  // namespace weir::jq
