#include "record/json_reader.hpp"

#include <gtest/gtest.h>
#include <simdjson.h>

#include <random>

#include "base/text.hpp"
#include "record/json_writer.hpp"

namespace weir {
namespace {

std::string rewritten(Value value, Arena& arena) {
  Buffer out;
  write_json(value, out, arena);
  return std::string(out.view());
}

std::string rewritten(std::string_view json) {
  Arena arena;
  const Result<Value> value = parse_json(json, arena);
  return value ? rewritten(*value, arena) : value.error().message;
}

TEST(JsonReader, KeepsDigitsAndEscapesAndDropsSpaces) {
  EXPECT_EQ(
      rewritten(
          R"({ "a" : [228930314431312345, 0.1234567890123456789012 , 1.50, -0, 1E400], "b":"\u00e9\/"})"),
      R"({"a":[228930314431312345,0.1234567890123456789012,1.50,-0,1E400],"b":"\u00e9\/"})");
  EXPECT_EQ(rewritten("123456789012345678901234567890"), "123456789012345678901234567890");
  EXPECT_EQ(rewritten("[[ ],{\t},[1, {\"a\":[2 ]}]]"), R"([[],{},[1,{"a":[2]}]])");
}

TEST(JsonReader, MatchesEscapedKeysAndLetsTheLastDuplicateWin) {
  Arena arena;
  const Value object = parse_json(R"({"a":1,"b":2,"\u0061":3})", arena).value();
  EXPECT_EQ(object.get("a", arena).raw(), "3");
  EXPECT_EQ(object.size(arena), 2U);
  EXPECT_EQ(to_json(object), R"({"a":3,"b":2})");
}

TEST(JsonReader, DecodesSurrogates) {
  Arena arena;
  EXPECT_EQ(parse_json(R"("\ud83d\ude00 \ud83d \n")", arena).value().text(arena), "😀 � \n");
}

TEST(JsonReader, SaysWhereAndWhy) {
  EXPECT_EQ(rewritten(R"({"a":01})"), "invalid JSON at column 6: a number is malformed");
  EXPECT_EQ(rewritten(R"({"a":1)"), "invalid JSON at column 7: it ends too early");
  EXPECT_EQ(rewritten("{\n  a: 1}"),
            "invalid JSON at line 2, column 3 of the record: a key in double quotes is expected");
  EXPECT_EQ(rewritten("1 2"), "invalid JSON at column 3: more follows the end of the value");
  EXPECT_TRUE(rewritten(std::string(100'000, '[')).ends_with("nests deeper than the limit of 1000"));
}

TEST(JsonReader, ParsesNumbersOfEveryShortShapeAsTheCLibraryDoes) {
  const std::string digits = "98706543210123456789";
  for (const char* sign : {"", "-"}) {
    for (size_t length = 1; length <= 18; ++length) {
      const std::string whole = sign + digits.substr(0, length);
      EXPECT_EQ(Value::number_text(whole).parsed_number().as_integer(), std::stoll(whole));
      for (const std::string rest : {".5", ".05", ".120", ".000001", ".9999999", "e2", "E-2", ".5e+1"}) {
        for (const std::string& text : {whole + rest, "0" + rest})
          EXPECT_EQ(Value::number_text(text).as_double(), std::stod(text)) << text;
      }
    }
  }
}

TEST(JsonWriter, SpellsComputedNumbersAsJqDoes) {
  const std::vector<std::pair<double, std::string>> cases{{0.1, "0.1"},
                                                          {3, "3"},
                                                          {-0.0, "-0"},
                                                          {1e-5, "1e-05"},
                                                          {1e15, "1000000000000000"},
                                                          {1e17, "1e+17"},
                                                          {1.5e16, "15000000000000000"},
                                                          {NAN, "null"},
                                                          {-INFINITY, "-1.7976931348623157e+308"},
                                                          {1234567890123456.5, "1234567890123456.5"}};
  for (const auto& [number, text] : cases) EXPECT_EQ(to_json(Value::real(number)), text);
}

std::string mutated(std::string line, std::mt19937& random) {
  constexpr std::string_view alphabet = "{}[]:,\"\\ \t0123456789.eE+-utfn\x01\xc3\xa9\xff";
  for (unsigned edits = random() % 3; edits > 0 && !line.empty(); --edits) {
    const size_t at = random() % line.size();
    const char byte = alphabet[random() % alphabet.size()];
    switch (random() % 4) {
      case 0:
        line[at] = byte;
        break;
      case 1:
        line.insert(at, 1, byte);
        break;
      case 2:
        line.erase(at, 1);
        break;
      default:
        line.resize(at);
    }
  }
  return line;
}

size_t size_without_spaces(std::string_view json) {
  std::string room(json.size() + simdjson::SIMDJSON_PADDING, ' ');
  size_t size = 0;
  EXPECT_EQ(simdjson::minify(json.data(), json.size(), room.data(), size), simdjson::SUCCESS);
  return size;
}

// The reader rests on an interface of simdjson that is not public, so its public parser is the judge. Lines
// share a buffer, so this also shows that a broken line never affects its neighbours.
TEST(JsonReader, AgreesWithSimdjsonOnMutatedLines) {
  const std::vector<std::string> seeds{
      R"({"id":12,"name":"caf\u00e9 \"x\"\n","tags":["a","é",[]],"price":{"sale":-1.5e3,"list":0},"ok":true})",
      R"([1, 2.0 , null, false, {"a" : {"b":[{}]}, "c\\":""}])",
      R"({"aaa":1234567890123456,"bbb":0.5,"ccc":{"ddd":"","ggg":12345678.1234567},"h":[{"i":10}, {"j": "k"}]})",
      R"({"long":"a line\n, a \"quote\", a path C:\\new\\x\/y, \u00e9\u00e8 and more past the end of a block\r\t\\"})",
      R"("text")",
      "-120.5",
      "true"};
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  simdjson::dom::parser judge;
  size_t valid = 0;
  size_t invalid = 0;
  for (int round = 0; round < 20'000; ++round) {
    Buffer text;
    for (int i = 0; i < 5; ++i) text.append(mutated(seeds[random() % seeds.size()], random) + '\n');
    text.terminate();
    Arena arena;
    JsonReader reader(text, arena);
    for (const std::string_view line : split(text.view().substr(0, text.size() - 1), '\n')) {
      const Result<Value> ours = reader.read(line);
      const auto theirs = judge.parse(std::string(line));
      // Numbers past the range of a double, and halves of surrogate pairs, are JSON that simdjson refuses.
      if (ours && (theirs.error() == simdjson::NUMBER_ERROR || theirs.error() == simdjson::STRING_ERROR)) {
        ASSERT_TRUE(to_json(*ours).contains("�") || line.find_first_of("eE") != std::string_view::npos)
            << line;
        continue;
      }
      ASSERT_EQ(ours.has_value(), theirs.error() == simdjson::SUCCESS) << line;
      ++(ours ? valid : invalid);
      if (!ours) continue;
      const std::string expected = simdjson::minify(theirs.value_unsafe());
      const std::string written = rewritten(*ours, arena);
      ASSERT_EQ(simdjson::minify(judge.parse(written).value()), expected) << line;
      ASSERT_EQ(size_without_spaces(written), written.size()) << line;
    }
  }
  EXPECT_GT(valid, 30'000U);
  EXPECT_GT(invalid, 30'000U);
}

}  // namespace
}  // namespace weir
