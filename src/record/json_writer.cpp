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

// Short texts vary in length, so a branch on that mispredicts. What follows one in its page of memory can
// always be read, and a buffer has room past its end.
[[gnu::always_inline]] inline char* copy_text(char* to, std::string_view text) {
  constexpr size_t block_bytes = 32;
  constexpr size_t page_bytes = 4096;
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  return copy_bytes(to, text);
#endif
  const bool ends_page = std::bit_cast<uintptr_t>(text.data()) % page_bytes > page_bytes - block_bytes;
  if (text.size() - 1 >= block_bytes || ends_page) return copy_bytes(to, text);
  std::memcpy(to, text.data(), block_bytes);
  return to + text.size();
}

// The place to write at is passed along in a register, and the buffer hears of it only when it has to.
template <bool canonical>
class Writer {
 public:
  Writer(Buffer& out, Arena& scratch) : out_(out), scratch_(scratch), start_(out.size()) {}

  void write_whole(Value value) { out_.commit(write(resume(), value, ',', 0) - 1); }

 private:
  // Every value is written with the punctuation that follows it, which is taken back after the last one.
  [[gnu::always_inline]] char* write(char* to, Value value, char after, unsigned depth) {
    const bool quoted =
        value.form() == Form::plain_string || (!canonical && value.form() == Form::escaped_string);
    if (quoted || value.form() == Form::number_text) [[likely]] {
      to = room(to, value.raw().size() + 3);
      *to = '"';
      to = copy_text(to + (quoted ? 1 : 0), value.raw());
      *to = '"';
      to += quoted ? 1 : 0;
    } else {
      to = room(value.kind() >= Kind::array ? write_container(to, value, depth) : write_scalar(to, value), 1);
    }
    *to++ = after;
    if (canonical && to - out_.data() - start_ > max_record_bytes) {
      throw LimitExceeded(fmt::format("makes JSON longer than the limit of {} MiB", max_record_bytes >> 20));
    }
    return to;
  }

  char* write_scalar(char* to, Value value) {
    out_.commit(to);
    if (value.is(Kind::string)) {
      out_.push_back('"');
      escape_json(value.text(scratch_), out_);
      out_.push_back('"');
    } else if (value.form() == Form::integer) {
      to = out_.reserve(longest_number);
      out_.commit(std::to_chars(to, to + longest_number, value.as_integer()).ptr);
    } else if (value.form() == Form::real) {
      write_real(value.as_double(), out_);
    } else if (value.is(Kind::boolean)) {
      out_.append(value.as_boolean() ? "true" : "false");
    } else {
      out_.append("null");
    }
    return resume();
  }

  char* write_container(char* to, Value value, unsigned depth) {
    if constexpr (canonical) {
      // A kept value can hold a parsed one, and each has the limit to itself.
      if (depth >= 2 * max_nesting) {
        throw LimitExceeded(fmt::format("nests deeper than the limit of {}", max_nesting));
      }
    } else if (const auto source = value.compact_source()) {
      return copy_bytes(room(to, source->size()), *source);
    }
    const bool array = value.is(Kind::array);
    to = room(to, 2);
    *to++ = array ? '[' : '{';
    if (array) {
      for (const Value element : value.elements(scratch_)) to = write(to, element, ',', depth + 1);
    } else {
      for (const auto& [key, member] : value.members(scratch_)) {
        to = write(write(to, key, ':', depth), member, ',', depth + 1);
      }
    }
    if (to[-1] == ',') --to;
    *to++ = array ? ']' : '}';
    return to;
  }

  [[gnu::always_inline]] char* room(char* to, size_t count) {
    return count < static_cast<size_t>(limit_ - to) ? to : grow(to, count);
  }

  [[gnu::noinline]] char* grow(char* to, size_t count) {
    out_.commit(to);
    out_.reserve(count);
    return resume();
  }

  char* resume() {
    char* to = out_.reserve(0);
    limit_ = out_.data() + out_.capacity();
    return to;
  }

  Buffer& out_;
  Arena& scratch_;
  size_t start_;
  char* limit_ = nullptr;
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
