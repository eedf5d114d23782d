#include "steps/grouping.hpp"

#include <cmath>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/json_writer.hpp"

namespace weir::steps {

Status write_key(const config::Expression& key, const Row& row, Buffer& out) {
  Arena& scratch = config::fresh_scratch();
  const Value value = WEIR_TRY(key.single(row, scratch));
  try {
    write_canonical_json(value.present() ? value : Value::null(), out, scratch);
  } catch (const LimitExceeded& limit) {
    return bad_record("{} {}", key.source(), limit.what());
  }
  return {};
}

Result<int64_t> event_time_ms(const config::Expression& time, const Row& row) {
  constexpr double year_10000_ms = 253'402'300'800'000;
  Arena& scratch = config::fresh_scratch();
  const Value value = WEIR_TRY(time.single(row, scratch));
  if (value.is(Kind::number)) {
    if (const double ms = value.as_double(); std::abs(ms) < year_10000_ms)
      return static_cast<int64_t>(std::floor(ms));
  } else if (value.is(Kind::string)) {
    if (const auto parsed = parse_time(value.text(scratch))) return parsed->epoch_ms();
  }
  return bad_record("the time {} is {}, which is neither epoch milliseconds nor ISO 8601 text", time.source(),
                    abbreviate(to_json(value), 60));
}

}  // namespace weir::steps
