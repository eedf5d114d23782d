#include "formats/exact_number.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

namespace weir::formats {
namespace {

std::string significant_digits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return c < '0'; });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

}  // namespace

std::optional<double> exact_double(std::string_view number) {
  using Limits = std::numeric_limits<double>;
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc()) return std::nullopt;
  if (value == 0 || (number.size() <= Limits::digits10 && std::isnormal(value))) return value;

  const std::string digits = significant_digits(number);
  if (digits.size() > Limits::max_digits10) return std::nullopt;
  std::array<char, 32> text{};
  const auto printed = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific,
                                     static_cast<int>(digits.size()) - 1);
  return significant_digits({text.data(), printed.ptr}) == digits ? std::optional(value) : std::nullopt;
}

}  // namespace weir::formats
