#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "jq/stack.hpp"
#include "record/value.hpp"

namespace weir::jq {

using Form = Value::Form;

/// In place of a value: the expression has no output.
inline constexpr Value nothing = Value::signal(0);
/// In place of a value: an error or a `break` is on its way out. `Run` holds which.
inline constexpr Value raised = Value::signal(1);

inline bool is_signal(Value value) { return value.form() == Form::signal; }
inline bool is_raised(Value value) { return is_signal(value) && value.signal_code() != 0; }
inline bool is_nothing(Value value) { return is_signal(value) && value.signal_code() == 0; }
inline Value or_null(Value value) { return value.present() ? value : Value::null(); }
inline Value number_of(size_t count) { return Value::integer(static_cast<int64_t>(count)); }

/// Yields a value, or returns the signal that came instead from the calling function.
#define JQ_TRY(...) JQ_TRY_AS(WEIR_JOIN(jq_value_, __COUNTER__), __VA_ARGS__)
#define JQ_TRY_AS(value, ...)                      \
  ({                                               \
    const Value value = (__VA_ARGS__);             \
    if (::weir::jq::is_signal(value)) [[unlikely]] \
      return value;                                \
    value;                                         \
  })

inline constexpr int64_t max_steps = 100'000'000;
/// For the few programs whose steps are each far dearer than they are counted.
inline constexpr int max_cpu_seconds = 3;

/// Thrown by `halt` and `halt_error`, which no `try` catches.
struct Halt {
  std::optional<std::string> error;
};

/// The state of one program's work on one input.
class Run {
 public:
  explicit Run(Arena& scratch, std::span<const Value> supplied = {}) : arena(scratch), variables(supplied) {}

  /// Counts work; a step is about ten nanoseconds of it. Every loop must call this.
  void step(size_t count = 1) {
    steps_to_check_ -= static_cast<int64_t>(count);
    if (steps_to_check_ < 0) [[unlikely]]
      check_effort();
  }
  /// Counts a quick pass over so many bytes.
  void scan(size_t bytes) { step(bytes / 32); }
  /// Every recursion must call this.
  [[gnu::always_inline]] void descend() {
    if (stack_is_low(stack_floor_)) [[unlikely]]
      refuse_depth();
    step();
  }

  /// These return `raised`. As in jq, a `break` is an error that its label catches.
  Value raise(Value error, const void* label = nullptr) {
    error_ = error;
    label_ = label;
    return raised;
  }
  template <class... Args>
  Value fail(fmt::format_string<Args...> format, Args&&... arguments) {
    return fail_with(format, fmt::make_format_args(arguments...));
  }
  /// The error `number (1) COMPLAINT`.
  [[gnu::cold]] Value refuse(Value value, std::string_view complaint);
  /// The error `number (1) and string ("a") COMPLAINT`.
  [[gnu::cold]] Value refuse(Value left, Value right, std::string_view complaint);

  /// What was raised last.
  const void* label() const { return label_; }
  Value error() const { return error_; }

  std::string_view text(Value string) { return string.text(arena); }
  /// A copy of UTF-8 text.
  Value string(std::string_view utf8) { return Value::string(arena.copy(utf8)); }
  /// The start of a value's JSON, as error messages show it.
  std::string excerpt(Value value);
  /// `number (1)`.
  std::string describe(Value value);

  /// Joins one or more strings, which it may decode in place. Adding to one long string over and over takes
  /// constant time for each addition.
  Value concatenate(std::span<Value> strings);
  Value concatenate(Value left, Value right) {
    std::array both{left, right};
    return concatenate(both);
  }
  /// An object's member, or an absent value. Many lookups in one large object take constant time each.
  Value member(Value object, std::string_view key) {
    constexpr size_t longest_searched = 64;
    const bool searched = object.form() <= Form::parsed_object && object.raw().size() > longest_searched;
    return (searched ? indexed(object) : object).get(key, arena);
  }

  Arena& arena;
  const std::span<const Value> variables;

 private:
  struct Caches;
  static constexpr int64_t steps_between_checks = 128;

  [[gnu::cold]] Value fail_with(fmt::string_view format, fmt::format_args arguments);
  [[noreturn]] static void refuse_depth();
  void check_effort();
  Caches& caches();
  char* extend(std::string_view head, size_t size);
  Value indexed(Value object);

  uintptr_t stack_floor_ = stack_floor();
  int64_t steps_to_check_ = steps_between_checks;
  int64_t steps_ = 0;
  int64_t last_tick_ms_ = 0;
  int64_t cpu_deadline_ms_ = 0;
  Value error_;
  const void* label_ = nullptr;
  Caches* caches_ = nullptr;
};

}  // namespace weir::jq
