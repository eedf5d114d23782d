#include "base/time_text.hpp"

#include <gtest/gtest.h>

namespace weir {
namespace {

std::string reformatted(std::string_view text) {
  return parse_time(text).transform(format_time).value_or("refused");
}

TEST(TimeText, ReadsZonesAndFractions) {
  EXPECT_EQ(parse_time("2026-01-01"), Timestamp{1'767'225'600});
  EXPECT_EQ(reformatted("2026-01-01 01:30+01:30"), "2026-01-01T00:00:00Z");
  EXPECT_EQ(reformatted("2024-02-29T23:00:00.5-0100"), "2024-03-01T00:00:00.500Z");
  EXPECT_EQ(reformatted("9999-12-31T23:59:59.1234567891Z"), "9999-12-31T23:59:59.123456789Z");
  EXPECT_EQ(format_time(Timestamp::from_units(-1, 1'000)), "1969-12-31T23:59:59.999Z");
}

TEST(TimeText, RefusesWhatIsNotATime) {
  for (const char* text :
       {"", "2026-02-29", "2026-1-1", "2026-01-01T24:00", "2026-01-01T10:00:00.", "2026-01-01T10:00Zx"}) {
    EXPECT_EQ(reformatted(text), "refused") << text;
  }
}

}  // namespace
}  // namespace weir
