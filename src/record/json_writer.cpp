#include "record/json_writer.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "record/json_string.hpp"
#include "record/limits.hpp"

namespace weir {
namespace {

using Form = Value::Form;

constexpr size_t longest_number = 48;

// The shortest digits that read back the same, laid out as jq does: with an exponent below 0.0001, or
// where more than 15 zeros would follow the digits.
void write_real(double number, Buffer& out) {
  if (std::isnan(number)) {
    out.append("null");
    return;
  }
  constexpr double largest = std::numeric_limits<double>::max();
  number = std::clamp(number, -largest, largest);
  char* const to = out.reserve(longest_number);
  const double size = std::fabs(number);
  if (size == 0 || (size >= 1e-4 && size < 1e15)) [[likely]] {
    out.commit(std::to_chars(to, to + longest_number, number, std::chars_format::fixed).ptr);
    return;
  }
  char* end = std::to_chars(to, to + longest_number, number, std::chars_format::scientific).ptr;
  char* const mark = std::find(to, end, 'e');
  int exponent = 0;
  std::from_chars(mark + 2, end, exponent);
  const auto digits = std::count_if(to, mark, [](char c) { return c >= '0'; });
  const auto zeros = exponent + 1 - digits;
  if (size >= 1 && zeros < 0) {
    end = std::to_chars(to, to + longest_number, number, std::chars_format::fixed).ptr;
  } else if (size >= 1 && zeros <= 15) {
    end = std::fill_n(std::remove(to, mark, '.'), zeros, '0');
  }
  out.commit(end);
}

template <bool canonical>
class Writer {
 public:
  Writer(Buffer& out, Arena& scratch) : out_(out), scratch_(scratch), start_(out.size()) {}

  // The common forms, inline; `after` is the punctuation that follows the value.
  [[gnu::always_inline]] void write(Value value, char after, unsigned depth) {
    if (value.form() == Form::plain_string || (!canonical && value.form() == Form::escaped_string)) {
      char* to = out_.reserve(value.raw().size() + 3);
      *to++ = '"';
      to = copy_bytes(to, value.raw());
      *to++ = '"';
      *to++ = after;
      out_.commit(to);
    } else if (value.form() == Form::number_text) {
      char* to = copy_bytes(out_.reserve(value.raw().size() + 1), value.raw());
      *to++ = after;
      out_.commit(to);
    } else {
      write_other(value, depth);
      out_.push_back(after);
    }
    if (canonical && out_.size() - start_ > max_record_bytes) {
      throw LimitExceeded(fmt::format("makes JSON longer than the limit of {} MiB", max_record_bytes >> 20));
    }
  }

  void write_whole(Value value) {
    write(value, ',', 0);
    out_.truncate(out_.size() - 1);
  }

 private:
  void write_other(Value value, unsigned depth) {
    switch (value.kind()) {
      case Kind::absent:
      case Kind::null:
        out_.append("null");
        break;
      case Kind::boolean:
        out_.append(value.as_boolean() ? "true" : "false");
        break;
      case Kind::number:
        write_number(value);
        break;
      case Kind::string:
        out_.push_back('"');
        escape_json(value.text(scratch_), out_);
        out_.push_back('"');
        break;
      case Kind::array:
      case Kind::object:
        write_container(value, depth);
        break;
    }
  }

  void write_number(Value number) {
    if (number.form() == Form::real) {
      write_real(number.as_double(), out_);
      return;
    }
    char* to = out_.reserve(longest_number);
    out_.commit(std::to_chars(to, to + longest_number, number.as_integer()).ptr);
  }

  void write_container(Value value, unsigned depth) {
    if constexpr (canonical) {
      // A kept value can hold a parsed one, and each has the limit to itself.
      if (depth >= 2 * max_nesting)
        throw LimitExceeded(fmt::format("nests deeper than the limit of {}", max_nesting));
    } else if (const auto source = value.compact_source()) {
      out_.append(*source);
      return;
    }
    const bool array = value.is(Kind::array);
    out_.push_back(array ? '[' : '{');
    const size_t opened = out_.size();
    if (array) {
      for (const Value element : value.elements(scratch_)) write(element, ',', depth + 1);
    } else {
      for (const auto& [key, member] : value.members(scratch_)) {
        write(key, ':', depth);
        write(member, ',', depth + 1);
      }
    }
    if (out_.size() != opened) out_.truncate(out_.size() - 1);
    out_.push_back(array ? ']' : '}');
  }

  Buffer& out_;
  Arena& scratch_;
  size_t start_;
};

}  // namespace

void write_json(Value value, Buffer& out, Arena& scratch) { Writer<false>(out, scratch).write_whole(value); }

void write_canonical_json(Value value, Buffer& out, Arena& scratch) {
  Writer<true>(out, scratch).write_whole(value);
}

void write_raw(Value value, Buffer& out, Arena& scratch) {
  if (value.is(Kind::string)) {
    out.append(value.content(scratch));
  } else {
    write_json(value, out, scratch);
  }
}

std::string to_json(Value value) {
  Buffer out;
  Arena scratch;
  write_canonical_json(value, out, scratch);
  return std::string(out.view());
}

}  // namespace weir
