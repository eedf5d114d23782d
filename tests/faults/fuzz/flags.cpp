// The input is a line each of: a flag's definition, an evaluation context, and the rules that `$ref` names.

#include "checks.hpp"
#include "flags/flag.hpp"

using namespace weir;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view text = fuzz::as_text(data, size);
  Arena arena;
  const Result<Value> definition = parse_json(fuzz::take_part(text), arena);
  const Result<Value> context = parse_json(fuzz::take_part(text), arena);
  const Value evaluators = parse_json(text, arena).value_or(Value());
  if (!definition || !context || !context->is(Kind::object)) return -1;

  flags::FlagSet set;
  if (!set.add("flag", *definition, evaluators.is(Kind::object) ? evaluators : Value())) return 0;
  Arena scratch(size_t{1} << 20);
  const flags::Evaluation evaluation =
      set.find("flag")->evaluate(flags::targeting_key_of(*context, arena), *context, scratch);
  if (evaluation.variant != nullptr) fuzz::written(evaluation.variant->value);
  return 0;
}
