#include "flags/rule.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/file.hpp"
#include "flags/murmur3.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"

namespace weir::flags {
namespace {

std::string result_of(Value logic, Value data, Arena& arena) {
  const Result<Rule> rule = Rule::compile(logic, arena);
  return rule ? to_json((*rule)({.data = data, .scratch = arena})) : rule.error().message;
}

std::string result_of(std::string_view logic, std::string_view data = "null") {
  Arena arena;
  return result_of(parse_json(logic, arena).value(), parse_json(data, arena).value(), arena);
}

TEST(Rule, PassesThePublicJsonLogicCases) {
  const char* folder = secure_getenv("WEIR_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "WEIR_TEST_DATA does not name the folder of public data";
  Arena arena;
  const auto text = read_file(std::filesystem::path(folder) / "jsonlogic/compatible.json", max_record_bytes);
  size_t count = 0;
  for (const Value one : parse_json(text.value(), arena).value().elements(arena)) {
    if (!one.is(Kind::object)) continue;
    ++count;
    EXPECT_EQ(result_of(one.get("rule", arena), one.get("data", arena), arena),
              to_json(one.get("result", arena)))
        << to_json(one);
  }
  EXPECT_GT(count, 250U);
}

TEST(Rule, TellsNeighbouringLargeIdsApart) {
  EXPECT_EQ(result_of(R"({"in": [{"var": ""}, [9007199254740993]]})", "9007199254740992"), "false");
  EXPECT_EQ(result_of(R"({"in": [{"var": ""}, [9007199254740993]]})", "9007199254740993"), "true");
}

TEST(Rule, CutsTextBetweenCharacters) {
  EXPECT_EQ(result_of(R"({"substr": ["größe", 2, -1]})"), R"("öß")");
  EXPECT_EQ(result_of(R"({"substr": ["größe", -9, 99]})"), R"("größe")");
}

TEST(Rule, OrdersVersionsAsTheSpecificationLists) {
  const std::vector<std::string> rising{"1.0.0-alpha",  "1.0.0-alpha.1", "1.0.0-alpha.beta", "1.0.0-beta",
                                        "1.0.0-beta.2", "1.0.0-beta.11", "1.0.0-rc.1",       "v1",
                                        "1.9",          "1.10.0+build"};
  for (size_t i = 0; i < rising.size(); ++i) {
    for (size_t j = 0; j < rising.size(); ++j) {
      EXPECT_EQ(result_of(fmt::format(R"({{"sem_ver": ["{}", "<", "{}"]}})", rising[i], rising[j])),
                i < j ? "true" : "false");
    }
  }
  EXPECT_EQ(result_of(R"({"sem_ver": ["1.2.9", "~", "1.2.0"]})"), "true");
  EXPECT_EQ(result_of(R"({"sem_ver": ["1.3.0", "~", "1.2.0"]})"), "false");
  EXPECT_EQ(result_of(R"({"sem_ver": ["1.3.0", "^", "1.2.0"]})"), "true");
  EXPECT_EQ(result_of(R"({"sem_ver": ["1.x", "!=", "1.2.0"]})"), "null");
}

TEST(Murmur3, GivesThePublishedValues) {
  EXPECT_EQ(murmur3(""), 0U);
  EXPECT_EQ(murmur3("test"), 0xba6bd213U);
  EXPECT_EQ(murmur3("Hello, world!"), 0xc0363e43U);
  EXPECT_EQ(murmur3("The quick brown fox jumps over the lazy dog"), 0x2e4ff723U);
}

}  // namespace
}  // namespace weir::flags
