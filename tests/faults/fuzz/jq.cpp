// The input is a line of JSON, and a program to run on it.

#include "base/clock.hpp"
#include "checks.hpp"
#include "jq/program.hpp"
#include "record/keep.hpp"

using namespace weir;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t scratch_bytes = size_t{256} << 10;
  constexpr int most_outputs = 100;
  std::string_view text = fuzz::as_text(data, size);
  Arena batch;
  const Value input = parse_json(fuzz::take_part(text), batch).value_or(Value::null());
  const Instant start = Clock::system().now();
  const auto program = jq::Program::compile(text, {});
  if (!program) return 0;

  std::vector<Value> outputs;
  {
    Arena scratch(scratch_bytes);
    Keeper keeper(batch, scratch);
    std::ignore = program->run(input, {}, scratch, [&](Value output) {
      outputs.push_back(keeper.keep(output));
      if (outputs.size() > most_outputs) throw LimitExceeded("enough");
    });
  }
  for (const Value output : outputs) fuzz::written(output);  // what was kept needs no scratch
  // An endless loop is tried once, but not kept to breed from.
  return Clock::system().now() - start > std::chrono::milliseconds(100) ? -1 : 0;
}
