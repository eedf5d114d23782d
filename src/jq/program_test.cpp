#include "jq/program.hpp"

#include <gtest/gtest.h>

#include <string>

#include "base/text.hpp"
#include "jq/builtins/builtin.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"

namespace weir::jq {
namespace {

// The outputs with spaces between them, and last any error.
std::string evaluate(std::string_view text, std::string_view json = "null") {
  const auto program = Program::compile(text, {});
  if (!program)
    return fmt::format("{}:{}: {}", program.error().line, program.error().column, program.error().message);
  Arena batch;
  Arena scratch(max_scratch_bytes);
  Keeper keeper(batch, scratch);
  std::vector<std::string> outputs;
  const Status status = program->run(parse_json(json, batch).value(), {}, scratch,
                                     [&](Value output) { outputs.push_back(to_json(keeper.keep(output))); });
  if (!status) outputs.push_back("error: " + status.error().message);
  return join(outputs, " ");
}

testing::AssertionResult says(std::string_view program, std::string_view part) {
  const std::string result = evaluate(program);
  if (result.contains(part)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << program.substr(0, 200) << " gave " << result.substr(0, 200);
}

std::string repeated(std::string_view text, size_t times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(JqNumbers, PassThroughWithTheirDigits) {
  const std::string numbers =
      "[228930314431312345,0.1234567890123456789012,123456789012345678901234567890,1.10,1e400]";
  for (const char* program :
       {".", "map(.)", "map(abs)", "map(-(-.))", "tojson | fromjson", "map(tostring | tonumber)"}) {
    EXPECT_EQ(evaluate(program, numbers), numbers) << program;
  }
  EXPECT_EQ(evaluate("1.10, 123456789012345678901234567890, .5, 007"),
            "1.10 123456789012345678901234567890 0.5 7");
}

TEST(JqNumbers, IntegerArithmeticIsExact) {
  EXPECT_EQ(evaluate(". + 1, . - 1, . * 2, . / 5, . % 10, floor, ([., 2] | add)", "228930314431312345"),
            "228930314431312346 228930314431312344 457860628862624690 45786062886262469 5 228930314431312345 "
            "228930314431312347");
  EXPECT_EQ(evaluate("range(9007199254740992; 9007199254740994)"), "9007199254740992 9007199254740993");
}

TEST(JqNumbers, OverflowGoesToDoubles) {
  EXPECT_EQ(evaluate(". + 1, . * 2", "9223372036854775807"), "9223372036854776000 18446744073709552000");
  EXPECT_EQ(evaluate("-., . / -1, . % -1, . - 1", "-9223372036854775808"),
            "9223372036854775808 9223372036854776000 0 -9223372036854776000");
}

TEST(JqNumbers, LongOnesAreComparedByTheirDigits) {
  EXPECT_EQ(
      evaluate(". == 100000000000000000001, . < 100000000000000000001, . == 1e20", "100000000000000000000"),
      "false true true");
  EXPECT_EQ(evaluate("unique", "[9007199254740993,0.10000000000000000001,9007199254740992,0.1,0.10]"),
            "[0.1,0.10000000000000000001,9007199254740992,9007199254740993]");
}

TEST(JqLimits, StopEndlessWork) {
  EXPECT_TRUE(says("try last(repeat(1))", "works longer than the limit"));
  EXPECT_TRUE(says(R"jq("a" * 50 + "!" | test("^(a|aa|a?a)+\\1$"))jq", "works longer than the limit"));
  EXPECT_TRUE(says(R"(("a" * 5e7) as $a | ("a" * 5e7) as $b | last(repeat($a == $b)))",
                   "works longer than the limit"));
  EXPECT_TRUE(says("jn(2e9; 1)", "works longer than the limit"));
}

TEST(JqLimits, StopEndlessRecursion) {
  for (const char* program :
       {"def f: 1 + f; try f", "def f(g): f(g | g); f(.)", "[recurse(1, 2)]", "path(recurse(.a)) | empty"}) {
    EXPECT_TRUE(says(program, "than the limit"));
  }
}

TEST(JqLimits, NoDepthOfValueOverflowsTheStack) {
  for (const std::string use :
       {".", "tojson", ". < [.]", "[..]", "flatten", "walk(.)", "contains(.)", "[tostream]", "error"}) {
    EXPECT_TRUE(says("reduce range(1000000) as $i ([]; [.]) | " + use, "than the limit"));
  }
}

TEST(JqLimits, StopHugeValues) {
  for (const char* program : {"[range(1e9)]", R"("ab" | until(false; . + .))", ".[100000000] = 1",
                              R"("x" * 1e9)", "reduce range(60) as $i (1; [., .])"}) {
    EXPECT_TRUE(says(program, "MiB"));
  }
}

TEST(JqLimits, RefuseDeepPrograms) {
  for (const char* level : {"(", "[", "{a:", "-", "1+", ".|", ".a", "try ", "\"\\(", "1//", "if 1 then 1 el",
                            "def f:", ". as ["}) {
    const std::string result = evaluate(repeated(level, 200'000) + "1");
    EXPECT_TRUE(result.starts_with("1:")) << level << result;
  }
  EXPECT_EQ(evaluate("[" + repeated("1,", 100'000) + "1] | length"), "100001");
}

// Each would pass the limit on steps or on memory if it took quadratic time or space.
TEST(JqLimits, LeaveRoomForLargeWork) {
  const std::pair<const char*, const char*> cases[] = {
      {"reduce range(1000000) as $i ([]; . + [$i]) | length", "1000000"},
      {R"jq(reduce range(1000000) as $i ({}; .["k\($i % 25)"] += 1) | .k3)jq", "40000"},
      {R"jq(reduce range(500000) as $i ({}; . + {"k\($i % 25)": $i}) | .k0)jq", "499975"},
      {"reduce range(1000000) as $i ([]; .[$i % 30] += 1) | .[29]", "33333"},
      {R"jq(reduce range(100000) as $i ({}; .["k\($i)"] = $i) | length)jq", "100000"},
      {R"jq(reduce range(500000) as $i (["", ""]; [.[0] + "ab", "\(.[1])c"]) | map(length))jq",
       "[1000000,500000]"},
      {R"([range(200000) | tostring] | (add | length), (join(",") | length), (unique | length))",
       "1088890 1288889 200000"},
      {"[range(200000)] | (. - .[1:]), (group_by(. % 1000) | length), (map([.]) | add | length)",
       "[0] 1000 200000"},
      {"[range(200000)] | del(.[range(1; 200000)]), (.[] |= select(. < 2))", "[0] [0,1]"},
      {"INDEX(range(100000); .) | tojson | fromjson | . as $o | ([keys[] | $o[.]] | length), "
       "del(.[keys[1:][]])",
       R"(100000 {"0":0})"},
      {R"("é " * 200000 | (gsub(" "; "") | length), ([match("é"; "g")] | last.offset))", "200000 399998"},
      {"0 | until(. == 1000000; . + 1), last(while(. < 1000000; . + 1))", "1000000 999999"},
  };
  for (const auto& [program, expected] : cases) EXPECT_EQ(evaluate(program), expected) << program;
}

TEST(JqValues, AreNotChangedByLaterEdits) {
  EXPECT_EQ(evaluate(R"(("x" * 600 + "a" + "b") as $s | [$s + "c", $s + "d", $s] | map(.[600:]))"),
            R"(["abc","abd","ab"])");
  EXPECT_EQ(
      evaluate("([range(40)] | .[0] = 7) as $a | [($a | .[1] = 8), $a + [9], $a] | map(.[:2] + .[40:])"),
      "[[7,8],[7,1,9],[7,1]]");
}

TEST(JqCompiler, SaysWhereAndWhy) {
  EXPECT_EQ(evaluate(".a |\n  lenght"), R"(2:3: lenght/0 is not defined; did you mean "length"?)");
  EXPECT_EQ(evaluate("1 as $count | $cuont"), R"(1:15: $cuont is not defined; did you mean "$count"?)");
  EXPECT_EQ(evaluate("{a: 1"), R"(1:6: expected "," or "}", but the program ends)");
  EXPECT_TRUE(says(R"(sub("a", "b"))", "there is sub/2 and sub/3"));
  EXPECT_TRUE(says("[inputs]", "1:2: inputs/0 is left out."));
  EXPECT_TRUE(says("1, env.HOME", "1:4: env and $ENV are left out"));
  EXPECT_TRUE(says("$ENV", "cannot read the environment"));
}

TEST(JqCompiler, CompilesEveryBuiltin) {
  for (const Family& family : builtin_families()) {
    for (const Builtin& builtin : family.builtins) {
      std::string call(builtin.name());
      if (builtin.arity() > 0) call += "(." + repeated("; .", builtin.arity() - 1) + ")";
      EXPECT_NE(Program::compile(call, {.allow_environment = true}).has_value(),
                std::holds_alternative<LeftOut>(builtin.implementation))
          << call;
    }
  }
}

TEST(JqBuiltins, MatchEmptyStringsBetweenWholeCharacters) {
  EXPECT_EQ(evaluate(R"("é😀" | gsub(""; "-"))"), R"("-é-😀-")");
}

TEST(JqBuiltins, HaltEndsOneRecord) {
  EXPECT_EQ(evaluate("1, try halt, 2"), "1");
  EXPECT_EQ(evaluate(R"(try ("no" | halt_error))"), "error: no");
}

}  // namespace
}  // namespace weir::jq
