#include "jq/compare.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>

#include "record/edit.hpp"

namespace weir::jq {
namespace {

template <class T>
int order(const T& left, const T& right) {
  return left < right ? -1 : static_cast<int>(right < left);
}

// A number's text as a sign, the power of ten of its first digit, and its digits.
struct Decimal {
  int sign;
  int64_t exponent = 0;
  std::string digits;

  explicit Decimal(std::string_view text) : sign(text.starts_with('-') ? -1 : 1) {
    const size_t mark = std::min(text.find_first_of("eE"), text.size());
    int written = 0;
    if (mark != text.size())
      std::from_chars(&text[mark + (text[mark + 1] == '+' ? 2 : 1)], text.end(), written);
    digits = text.substr(0, mark).substr(sign < 0 ? 1 : 0);
    const size_t point = std::min(digits.find('.'), digits.size());
    digits.erase(point, 1);
    const size_t zeros = std::min(digits.find_first_not_of('0'), digits.size());
    digits.erase(0, zeros).erase(digits.find_last_not_of('0') + 1);
    exponent = written + static_cast<int64_t>(point) - static_cast<int64_t>(zeros);
    if (digits.empty()) sign = 0;
  }
};

int compare_digits(std::string_view left_text, std::string_view right_text) {
  if (left_text == right_text) return 0;
  const Decimal left(left_text);
  const Decimal right(right_text);
  if (left.sign != right.sign) return order(left.sign, right.sign);
  return left.sign * order(std::tie(left.exponent, left.digits), std::tie(right.exponent, right.digits));
}

// `nan_to_nan` is the order of two NaNs: jq has each below the other, which no sort can take.
int compare_values(Run& run, Value left, Value right, int nan_to_nan);

int compare_arrays(Run& run, std::span<const Value> left, std::span<const Value> right, int nan_to_nan) {
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (const int result = compare_values(run, left[i], right[i], nan_to_nan); result != 0) return result;
  }
  return order(left.size(), right.size());
}

// Few objects are large, and a sort compares each many times: their copies must not fill the arena.
class SortedMembers {
 public:
  SortedMembers(Run& run, Value object) {
    const std::span<const Member> members = object.members(run.arena);
    run.step(2 * members.size());
    for (const Member& member : members) sorted_.push_back(&member);
    std::ranges::sort(sorted_, {}, &Member::name);
  }
  size_t size() const { return sorted_.size(); }
  const Member& operator[](size_t index) const { return *sorted_[index]; }

 private:
  fmt::basic_memory_buffer<const Member*, 16> sorted_;
};

[[gnu::noinline]] int compare_objects(Run& run, Value left_object, Value right_object, int nan_to_nan) {
  const SortedMembers left(run, left_object);
  const SortedMembers right(run, right_object);
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) {
    if (const int result = left[i].name().compare(right[i].name()); result != 0) return result;
  }
  if (left.size() != right.size()) return order(left.size(), right.size());
  for (size_t i = 0; i < left.size(); ++i) {
    if (const int result = compare_values(run, left[i].value, right[i].value, nan_to_nan); result != 0)
      return result;
  }
  return 0;
}

int compare_numbers(Value left, Value right, int nan_to_nan) {
  const Value a = left.parsed_number();
  const Value b = right.parsed_number();
  if (a.form() == Form::integer && b.form() == Form::integer) return order(a.as_integer(), b.as_integer());
  const double x = a.as_double();
  const double y = b.as_double();
  if (std::isnan(x)) return std::isnan(y) ? nan_to_nan : -1;
  if (x != y) return x < y ? -1 : 1;
  if (left.form() == Form::number_text && right.form() == Form::number_text) {
    return compare_digits(left.raw(), right.raw());
  }
  return order(widened(a), widened(b));
}

int compare_values(Run& run, Value left, Value right, int nan_to_nan) {
  if (left.kind() != right.kind()) return order(left.kind(), right.kind());
  run.descend();
  switch (left.kind()) {
    case Kind::number:
      return compare_numbers(left, right, nan_to_nan);
    case Kind::string:
      run.scan(std::min(left.raw().size(), right.raw().size()) / 4);
      return run.text(left).compare(run.text(right));
    case Kind::array:
      return compare_arrays(run, left.elements(run.arena), right.elements(run.arena), nan_to_nan);
    case Kind::object:
      return compare_objects(run, left, right, nan_to_nan);
    default:
      return order(left.truthy(), right.truthy());
  }
}

// Does once what each comparison would. A double tells apart all numbers of up to 15 digits.
Value prepared_key(Run& run, Value key) {
  constexpr size_t exact_digits = 15;
  if (key.is(Kind::string)) return as_key(key, run.arena);
  if (key.form() != Form::number_text) return key;
  const Value number = key.parsed_number();
  const bool exact = key.raw().size() <= exact_digits && std::isnormal(number.as_double());
  return exact || number.form() == Form::integer ? number : key;
}

}  // namespace

long double widened(Value number) {
  number = number.parsed_number();
  return number.form() == Form::integer ? static_cast<long double>(number.as_integer()) : number.as_double();
}

int compare(Run& run, Value left, Value right) { return compare_values(run, left, right, -1); }

bool equal_in_depth(Run& run, Value left, Value right) {
  if (left.kind() >= Kind::array) {
    if (left.identical_to(right)) return true;
    if (left.size(run.arena) != right.size(run.arena)) return false;
  }
  return compare(run, left, right) == 0;
}

Sorted sort_by_keys(Run& run, std::span<const Value> values, std::span<const Value> keys) {
  struct Entry {
    Value key;
    size_t position;
  };
  const size_t size = values.size();
  const std::span entries(run.arena.allocate<Entry>(size), size);
  for (size_t i = 0; i < size; ++i) entries[i] = {prepared_key(run, keys[i]), i};
  if (std::ranges::any_of(entries,
                          [](const Entry& entry) { return entry.key.form() == Form::number_text; })) {
    for (size_t i = 0; i < size; ++i) entries[i].key = keys[i];  // only digits can be compared with digits
  }
  const auto less = [&](const Entry& a, const Entry& b) {
    if (a.key.form() == Form::integer && b.key.form() == Form::integer) {
      return std::pair(a.key.as_integer(), a.position) < std::pair(b.key.as_integer(), b.position);
    }
    const int result = compare_values(run, a.key, b.key, 0);
    return result != 0 ? result < 0 : a.position < b.position;
  };
  std::sort(entries.begin(), entries.end(), less);
  const Sorted sorted{{run.arena.allocate<Value>(size), size}, {run.arena.allocate<Value>(size), size}};
  for (size_t i = 0; i < size; ++i) {
    sorted.values[i] = values[entries[i].position];
    sorted.keys[i] = entries[i].key;
  }
  return sorted;
}

std::span<Member> sorted_members(Run& run, Value object) {
  const std::span<Member> members = run.arena.copy(object.members(run.arena));
  run.step(members.size());
  std::ranges::sort(members, {}, &Member::name);
  return members;
}

}  // namespace weir::jq
