#include <array>
#include <cmath>

#include "base/text.hpp"
#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/nodes/nodes.hpp"
#include "jq/unicode.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::jq {
namespace {

Value type(Run&, Value input) { return Value::plain_string(kind_name(input.kind())).stable(); }

// jq reads these although they are not JSON.
Value lenient_number(Run& run, std::string_view text) {
  if (const Value number = number_from_text(text, run.arena); number.present()) return number;
  const double sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (equals_ignoring_case(text, "nan")) return Value::real(NAN);
  const bool infinite = equals_ignoring_case(text, "infinity") || equals_ignoring_case(text, "inf");
  return infinite ? Value::real(sign * INFINITY) : Value();
}

Value from_json_text(Run& run, Value input) {
  if (!input.is(Kind::string)) return run.refuse(input, "only strings can be parsed");
  const std::string_view text = run.text(input);
  run.scan(8 * text.size());
  const Result<Value> value = parse_scratch_json(text, run.arena);
  if (value) return *value;
  const Value number = lenient_number(run, trim(text));
  return number.present() ? number : run.fail("{} (while parsing '{}')", value.error().message, text);
}

Value to_number(Run& run, Value input) {
  if (input.is(Kind::number)) return input;
  const Value number = input.is(Kind::string) ? lenient_number(run, run.text(input)) : Value();
  return number.present() ? number : run.refuse(input, "cannot be parsed as a number");
}

Value to_boolean(Run& run, Value input) {
  if (input.is(Kind::boolean)) return input;
  const std::string_view text = input.is(Kind::string) ? run.text(input) : "";
  if (text != "true" && text != "false") return run.refuse(input, "cannot be parsed as a boolean");
  return Value::boolean(text == "true");
}

// Through `select`, so that it keeps the path.
template <Kind lowest, Kind highest = lowest>
const Node* only(Graph& graph, const Nodes&) {
  const auto fits = [](Run&, Value input) {
    return Value::boolean(input.kind() >= lowest && input.kind() <= highest);
  };
  return make_select(graph, make_builtin(graph, {.implementation = fits}, {}));
}

const Node* make_null(Graph& graph, const Nodes&) { return graph.constant(Value::null()); }

template <bool value>
const Node* make_boolean(Graph& graph, const Nodes&) {
  return graph.constant(Value::boolean(value));
}

constexpr auto builtins = std::to_array<Builtin>({
    {"null", "Null.", make_null},
    {"true", "True.", make_boolean<true>},
    {"false", "False.", make_boolean<false>},
    {"not", "Whether the input is false or null.",
     [](Run&, Value input) { return Value::boolean(!input.truthy()); }},
    {"type", "The name of the input's type.", type},
    {"length", "The number of elements, members or code points; a number's absolute value.", length},
    {"tostring", "A string as it is, anything else as JSON.", to_string},
    {"tonumber", "A number as it is, or the one that a string spells.", to_number},
    {"toboolean", R"(A boolean as it is, or the one that "true" or "false" spells.)", to_boolean},
    {"toarray", "An array as it is, anything else inside one.", R"(if type == "array" then . else [.] end)"},
    {"tojson", "The input as JSON text.", to_json_text},
    {"fromjson", "The value that JSON text stands for.", from_json_text},
    {"nulls", "The input, if it is null.", only<Kind::null>},
    {"booleans", "The input, if it is a boolean.", only<Kind::boolean>},
    {"numbers", "The input, if it is a number.", only<Kind::number>},
    {"strings", "The input, if it is a string.", only<Kind::string>},
    {"arrays", "The input, if it is an array.", only<Kind::array>},
    {"objects", "The input, if it is an object.", only<Kind::object>},
    {"iterables", "The input, if it is an array or object.", only<Kind::array, Kind::object>},
    {"scalars", "The input, unless it is an array or object.", only<Kind::null, Kind::string>},
    {"values", "The input, unless it is null.", only<Kind::boolean, Kind::object>},
    {"finites", "The input, if it is a finite number.", "select(isfinite)"},
    {"normals", "The input, if it is a normal number.", "select(isnormal)"},
});

}  // namespace

Value length(Run& run, Value input) {
  if (input.kind() >= Kind::array) return number_of(input.size(run.arena));
  if (input.is(Kind::string)) {
    run.scan(input.raw().size());
    return number_of(count_code_points(run.text(input)));
  }
  if (input.is(Kind::number)) return std::signbit(input.as_double()) ? negate(run, input) : input;
  return input.is(Kind::null) ? Value::integer(0) : run.refuse(input, "has no length");
}

Value to_json_text(Run& run, Value input) {
  if (input.form() == Form::number_text) return Value::plain_string(input.raw());
  thread_local Buffer json;
  json.clear();
  write_canonical_json(input, json, run.arena);
  run.scan(8 * json.size());
  const std::string_view text = run.arena.copy(json.view());
  return input.kind() < Kind::string ? Value::plain_string(text) : Value::string(text);
}

Value to_string(Run& run, Value input) { return input.is(Kind::string) ? input : to_json_text(run, input); }

Family type_builtins() { return {"Types and conversion", builtins}; }

}  // namespace weir::jq
