#include <gtest/gtest.h>

#include "base/arena.hpp"
#include "base/backoff.hpp"
#include "base/base64.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(parse_duration("250ms").value(), 250ms);
  EXPECT_EQ(parse_duration("1.5 s").value(), 1500ms);
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  for (const char* bad : {"5", "", "-1s", "1x", "1h30", "1e9d", "99999999d"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Units, SizesTellDecimalFromBinary) {
  EXPECT_EQ(parse_size("64KB").value().bytes, 64'000U);
  EXPECT_EQ(parse_size("16 mib").value().bytes, 16U << 20);
  EXPECT_EQ(parse_size("512").value().bytes, 512U);
  for (const char* bad : {"1,5MB", "1 000", "MB", "1.000.000"}) EXPECT_FALSE(parse_size(bad)) << bad;
}

TEST(Secret, IsHiddenWhereverItIsQuoted) {
  const Secret long_one("correct-horse");
  const Secret short_one("ab");
  EXPECT_EQ(redact("xcorrect-horsey failed for u:ab@host, a table"), "x***y failed for u:***@host, a table");
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string> known{"format", "from", "to"};
  EXPECT_EQ(suggestion("formt", known), "; did you mean \"format\"?");
  EXPECT_EQ(suggestion("FROM", known), "; did you mean \"from\"?");
  EXPECT_EQ(suggestion("banana", known), "");
}

TEST(Text, StaysOnOneLineAndWhole) {
  EXPECT_EQ(printable("a\nb\x1b[2Jé"), "a\\nb\\x1b[2Jé");
  EXPECT_EQ(abbreviate("aéé", 2), "a...");
}

TEST(Base64, RoundTripsAndRefusesOtherText) {
  const std::string bytes("\0\xff\x10z", 4);
  EXPECT_EQ(base64_encode(bytes), "AP8Qeg==");
  EXPECT_EQ(base64_decode("AP8Qeg"), bytes);
  EXPECT_FALSE(base64_decode("AP8*"));
}

TEST(Arena, RefusesToPassItsLimitAndRecovers) {
  Arena arena(size_t{1} << 20);
  arena.allocate<char>(100);
  EXPECT_THROW(arena.allocate<char>(size_t{2} << 20), LimitExceeded);
  EXPECT_THROW(arena.allocate<double>(SIZE_MAX / 2), LimitExceeded);
  arena.allocate<char>(900'000);
  arena.reset();
  EXPECT_LT(arena.size(), 100'000U);
}

TEST(Backoff, GrowsToItsCeiling) {
  Backoff backoff;
  EXPECT_LE(backoff.next(), 50ms);
  for (int i = 0; i < 20; ++i) backoff.next();
  const Duration late = backoff.next();
  EXPECT_GE(late, 2500ms);
  EXPECT_LE(late, 5s);
}

}  // namespace
}  // namespace weir
