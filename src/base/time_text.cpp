#include "base/time_text.hpp"

#include <algorithm>
#include <array>
#include <chrono>

namespace weir {
namespace {

constexpr int64_t second_ns = 1'000'000'000;
constexpr int64_t day_seconds = 86'400;

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool valid() const { return valid_ && at_end(); }

  bool accept(char wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }
  void require(bool condition) { valid_ &= condition; }

  int number(int digits, int largest) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits) value = (value * 10) + take_digit();
    require(digits == 0 && value <= largest);
    return value;
  }

  int64_t fraction_ns() {
    require(at_digit());
    int64_t value = 0;
    for (int64_t unit = second_ns / 10; at_digit(); unit /= 10) value += unit * take_digit();
    return value;
  }

  int zone_seconds() {
    const bool west = accept('-');
    if (!west && !accept('+')) {
      require(at_end() || accept('Z') || accept('z'));
      return 0;
    }
    int minutes = 60 * number(2, 23);
    if (accept(':') || !at_end()) minutes += number(2, 59);
    return minutes * (west ? -60 : 60);
  }

 private:
  bool at_digit() const { return !at_end() && rest_[0] >= '0' && rest_[0] <= '9'; }
  int take_digit() {
    const int digit = rest_[0] - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool valid_ = true;
};

int64_t floor_divide(int64_t count, int64_t unit) { return (count / unit) - (count % unit < 0 ? 1 : 0); }

}  // namespace

Timestamp Timestamp::from_units(int64_t count, int64_t per_second) {
  return {floor_divide(count, per_second),
          ((count % per_second) + per_second) % per_second * (second_ns / per_second)};
}

std::optional<Timestamp> parse_time(std::string_view text) {
  Scanner in(text);
  const std::chrono::year year(in.number(4, 9999));
  in.require(in.accept('-'));
  const int month = in.number(2, 12);
  in.require(in.accept('-'));
  const std::chrono::year_month_day date = year / month / in.number(2, 31);
  if (!date.ok()) return std::nullopt;
  Timestamp time{std::chrono::sys_days(date).time_since_epoch().count() * day_seconds};
  if (in.accept('T') || in.accept(' ') || in.accept('t')) {
    time.seconds += int64_t{3600} * in.number(2, 23);
    in.require(in.accept(':'));
    time.seconds += int64_t{60} * in.number(2, 59);
    if (in.accept(':')) {
      time.seconds += in.number(2, 60);
      if (in.accept('.') || in.accept(',')) time.nanoseconds = in.fraction_ns();
    }
    time.seconds -= in.zone_seconds();
  }
  return in.valid() ? std::optional(time) : std::nullopt;
}

char* write_time(char* to, Timestamp time) {
  constexpr int64_t farthest_day = 11'000'000;  // the calendar's years have 16 bits
  time.seconds = std::clamp(time.seconds, -farthest_day * day_seconds, farthest_day * day_seconds);
  const int64_t days = floor_divide(time.seconds, day_seconds);
  const auto second = static_cast<unsigned>(time.seconds - (days * day_seconds));
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  const auto write = [&](unsigned number, int digits, char after) {
#pragma GCC unroll 9
    for (int i = digits; i-- > 0; number /= 10) to[i] = static_cast<char>('0' + (number % 10));
    to += digits;
    *to++ = after;
  };
  if (date.year() < std::chrono::year(0)) *to++ = '-';
  const unsigned year = std::abs(static_cast<int>(date.year()));
  if (year > 9999) *to++ = static_cast<char>('0' + (year / 10'000));
  write(year, 4, '-');
  write(static_cast<unsigned>(date.month()), 2, '-');
  write(static_cast<unsigned>(date.day()), 2, 'T');
  write(second / 3600, 2, ':');
  write(second / 60 % 60, 2, ':');
  write(second % 60, 2, time.nanoseconds == 0 ? 'Z' : '.');
  if (time.nanoseconds == 0) return to;
  auto fraction = static_cast<unsigned>(time.nanoseconds);
  int digits = 9;
  for (; fraction % 1000 == 0; fraction /= 1000) digits -= 3;
  write(fraction, digits, 'Z');
  return to;
}

std::string format_time(Timestamp time) {
  std::array<char, longest_time_text> text{};
  return {text.data(), write_time(text.data(), time)};
}

}  // namespace weir
