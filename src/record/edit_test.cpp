#include "record/edit.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/error.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"

namespace weir {
namespace {

// Edits mostly the newest version, as a `reduce` does, but also old ones, and reads any at any time.
TEST(Edits, LeaveEveryEarlierVersionAsItWas) {
  using Model = std::map<std::string, int64_t>;
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  Arena arena;
  std::vector<std::tuple<Value, Model, Value, std::vector<int64_t>>> versions{
      {Value::object({}), {}, Value::array({}), {}}};
  for (int64_t step = 0; step < 3000; ++step) {
    auto [object, members, array, elements] =
        versions[random() % 20 == 0 ? random() % versions.size() : versions.size() - 1];
    const std::string key = std::to_string(random() % 90);
    const Value number = Value::integer(step);
    if (random() % 4 == 0) {
      object = without_member(object, key, arena);
      members.erase(key);
    } else {
      object = with_member(object, Value::string(arena.copy(key)), number, arena);
      members[key] = step;
    }
    ASSERT_EQ(object.size(arena), members.size());
    if (elements.empty() || random() % 2 == 0) {
      array = with_elements_appended(array, {&number, 1}, arena);
      elements.push_back(step);
    } else {
      const size_t index = random() % elements.size();
      array = with_element(array, index, number, arena);
      elements[index] = step;
    }
    versions.emplace_back(object, members, array, elements);

    if (random() % 10 != 0) continue;
    std::tie(object, members, array, elements) = versions[random() % versions.size()];
    ASSERT_EQ(object.get(key, arena).present(), members.contains(key));
    Model found;
    for (const Member& member : object.members(arena))
      found.emplace(member.name(), member.value.as_integer());
    ASSERT_EQ(found, members);
    ASSERT_TRUE(std::ranges::equal(array.elements(arena), elements, {}, &Value::as_integer));
  }
}

TEST(Edits, InARunTakeMemoryInStepWithTheirNumber) {
  Arena arena;
  Value counts = Value::object({});
  for (int64_t i = 0; i < 200'000; ++i) {
    counts =
        with_member(counts, Value::string(arena.copy(std::to_string(i % 50'000))), Value::integer(i), arena);
  }
  EXPECT_EQ(counts.get("49999", arena).as_integer(), 199'999);
  for (int i = 1; i < 50'000; ++i) counts = without_member(counts, std::to_string(i), arena);
  EXPECT_EQ(to_json(counts), R"({"0":150000})");
  EXPECT_LT(arena.size(), size_t{24} << 20);
}

TEST(Keeper, CopiesWhatIsInScratchAndSharesTheRest) {
  Arena batch;
  const Value parsed = parse_json(R"({"k":"input"})", batch).value();
  auto scratch = std::make_unique<Arena>();
  ArrayBuilder built(*scratch);
  built.add(parsed);
  built.add(parse_scratch_json(R"({"from":["scratch",1.0]})", *scratch).value());
  const Value kept = Keeper(batch, *scratch).keep(built.finish());
  scratch->reset();
  std::fill_n(scratch->allocate<char>(20'000), 20'000, 'x');
  EXPECT_TRUE(kept.element(0, batch).identical_to(parsed));
  EXPECT_EQ(to_json(kept), R"([{"k":"input"},{"from":["scratch",1.0]}])");
}

TEST(Keeper, RefusesAValueThatSharesItsWayToAHugeSize) {
  Arena arena;
  Value value = Value::null();
  for (int i = 0; i < 60; ++i) value = Value::array(arena.copy<Value>(std::vector{value, value}));
  EXPECT_THROW(Keeper(arena, arena).keep(value), LimitExceeded);
}

}  // namespace
}  // namespace weir
