#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/time_text.hpp"
#include "jq/arithmetic.hpp"
#include "jq/builtins/builtin.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view iso_format = "%Y-%m-%dT%H:%M:%SZ";
constexpr int first_year = 1900;
// In the order of jq's broken-down time.
constexpr std::array fields{&tm::tm_year, &tm::tm_mon, &tm::tm_mday, &tm::tm_hour,
                            &tm::tm_min,  &tm::tm_sec, &tm::tm_wday, &tm::tm_yday};

// The C library takes a global lock for each conversion, even in UTC, so it gets only the rare cases.
bool has_four_digit_year(int64_t seconds) { return seconds >= -30'610'224'000 && seconds < 253'402'300'800; }

bool utc_time(time_t seconds, tm& time) {
  if (!has_four_digit_year(seconds)) return gmtime_r(&seconds, &time) != nullptr;
  const chrono::sys_seconds moment{chrono::seconds(seconds)};
  const auto day = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(day);
  const auto second = static_cast<int>((moment - day).count());
  time = {.tm_sec = second % 60,
          .tm_min = second / 60 % 60,
          .tm_hour = second / 3600,
          .tm_mday = static_cast<int>(static_cast<unsigned>(date.day())),
          .tm_mon = static_cast<int>(static_cast<unsigned>(date.month())) - 1,
          .tm_year = static_cast<int>(date.year()) - first_year,
          .tm_wday = static_cast<int>(chrono::weekday(day).c_encoding()),
          .tm_yday = static_cast<int>((day - chrono::sys_days(date.year() / 1 / 1)).count()),
          .tm_zone = "GMT"};
  return true;
}

int64_t utc_seconds(tm time) {
  constexpr int farthest_year = 10'000;
  if (time.tm_mon < 0 || time.tm_mon > 11 || time.tm_year < -farthest_year || time.tm_year > farthest_year)
    return timegm(&time);
  const chrono::sys_days month(chrono::year(time.tm_year + first_year) / (time.tm_mon + 1) / 1);
  const int64_t days = month.time_since_epoch().count() + time.tm_mday - 1;
  return (((((days * 24) + time.tm_hour) * 60) + time.tm_min) * 60) + time.tm_sec;
}

Value broken_down(Run& run, const tm& time, double fraction, Value rest = {}) {
  ArrayBuilder parts(run.arena, fields.size());
  for (const auto field : fields) parts.add(Value::integer(time.*field));
  parts.elements()[0] = Value::integer(int64_t{time.tm_year} + first_year);
  parts.elements()[5] = tidy_number(time.tm_sec + fraction);
  if (rest.present()) parts.add(rest);
  return parts.finish();
}

bool read_broken_down(Run& run, Value input, tm& time) {
  if (!input.is(Kind::array)) return false;
  const std::span<const Value> parts = input.elements(run.arena);
  for (size_t i = 0; i < std::min(parts.size(), fields.size()); ++i) {
    if (!parts[i].is(Kind::number) || std::isnan(parts[i].as_double())) return false;
    const double number = parts[i].as_double() - (i == 0 ? first_year : 0);
    time.*fields.at(i) = static_cast<int>(std::clamp<double>(number, INT32_MIN, INT32_MAX));
  }
  return true;
}

bool convert(time_t seconds, bool local, tm& time) {
  return local ? localtime_r(&seconds, &time) != nullptr : utc_time(seconds, time);
}

Value refuse_seconds(Run& run) {
  return run.fail("error converting number of seconds since epoch to datetime");
}

template <bool local>
Value break_down(Run& run, Value input) {
  if (!input.is(Kind::number))
    return run.fail("{}() requires numeric inputs", local ? "localtime" : "gmtime");
  const double seconds = input.as_double();
  tm time{};
  if (std::isnan(seconds) || !convert(truncated(input), local, time)) return refuse_seconds(run);
  return broken_down(run, time, seconds - std::floor(seconds));
}

Value make_time(Run& run, Value input) {
  if (!input.is(Kind::array)) return run.fail("mktime requires array inputs");
  tm time{};
  if (!read_broken_down(run, input, time)) return run.fail("mktime requires parsed datetime inputs");
  return Value::integer(utc_seconds(time));
}

// The C library would work out %s as if the time were local.
std::string with_seconds(std::string_view format, int64_t seconds) {
  std::string pattern(format);
  for (size_t at = pattern.find('%'); at != std::string::npos; at = pattern.find('%', at + 2)) {
    if (pattern[at + 1] == 's') pattern.replace(at--, 2, std::to_string(seconds));
  }
  return pattern;
}

template <bool local>
Value print_time(Run& run, Value input, Value format) {
  constexpr std::string_view name = local ? "strflocaltime/1" : "strftime/1";
  tm time{.tm_isdst = -1};
  const bool counted = input.is(Kind::number);
  if (counted && std::isnan(input.as_double())) return refuse_seconds(run);
  if (!counted && !input.is(Kind::array)) return run.fail("{} requires parsed datetime inputs", name);
  if (!format.is(Kind::string)) return run.fail("{} requires a string format", name);
  if (!counted && !read_broken_down(run, input, time))
    return run.fail("{} requires parsed datetime inputs", name);
  int64_t seconds = counted ? truncated(input) : utc_seconds(time);
  if (local && !counted) seconds = mktime(&time);
  if (!local && run.text(format) == iso_format && has_four_digit_year(seconds)) {
    char* const text = run.arena.allocate<char>(longest_time_text);
    return Value::plain_string({text, write_time(text, {seconds})});
  }
  if (!convert(seconds, local, time)) return refuse_seconds(run);
  const std::string pattern = with_seconds(run.text(format), seconds);
  std::string text((4 * pattern.size()) + 100, '\0');
  text.resize(strftime(text.data(), text.size(), pattern.c_str(), &time));
  run.step(pattern.size());
  return text.empty() && !pattern.empty() ? run.fail("{}: unknown system failure", name)
                                          : repaired_string(run, text);
}

Value scan_time(Run& run, Value input, Value format) {
  if (!input.is(Kind::string) || !format.is(Kind::string))
    return run.fail("strptime/1 requires string inputs and arguments");
  const std::string text(run.text(input));
  const std::string pattern(run.text(format));
  run.step(text.size());
  tm time{.tm_wday = 8, .tm_yday = 367};  // as jq leaves them when the text has no day
  const char* rest = strptime(text.c_str(), pattern.c_str(), &time);
  if (rest == nullptr || (*rest != '\0' && !std::string_view(" \t\n\v\f\r").contains(*rest))) {
    return run.fail(R"(date "{}" does not match format "{}")", text, pattern);
  }
  return broken_down(run, time, 0, *rest == '\0' ? Value() : run.string(rest));
}

Value from_date(Run& run, Value input) {
  const std::string_view text = input.is(Kind::string) ? run.text(input) : "";
  if (text.size() == 20 && text[10] == 'T' && text[16] == ':' && text[19] == 'Z') {
    if (const std::optional<Timestamp> time = parse_time(text)) return Value::integer(time->seconds);
  }
  return make_time(run, JQ_TRY(scan_time(run, input, Value::string(iso_format))));
}

Value now(Run&, Value) {
  const auto since = chrono::floor<chrono::microseconds>(chrono::system_clock::now().time_since_epoch());
  return Value::real(chrono::duration<double>(since).count());
}

constexpr auto builtins = std::to_array<Builtin>({
    {"now", "The time, in seconds since 1970.", now},
    {"todate", "Seconds since 1970 as 2026-01-31T12:30:00Z.",
     [](Run& run, Value input) { return print_time<false>(run, input, Value::string(iso_format)); }},
    {"todateiso8601", "The same as todate.", "todate"},
    {"fromdate", "A time such as 2026-01-31T12:30:00Z as seconds since 1970.", from_date},
    {"fromdateiso8601", "The same as fromdate.", from_date},
    {"gmtime", "Seconds as [year, month from 0, day, hour, minute, second, weekday, day of year] in UTC.",
     break_down<false>},
    {"localtime", "The same, in the local time zone.", break_down<true>},
    {"mktime", "Such an array, in UTC, as seconds since 1970.", make_time},
    {"strftime($format)", "Seconds or such an array as text, in UTC.", print_time<false>},
    {"strflocaltime($format)", "The same, in the local time zone.", print_time<true>},
    {"strptime($format)", "Text as such an array.", scan_time},
});

}  // namespace

Family date_builtins() { return {"Dates", builtins}; }

}  // namespace weir::jq
