#include "jq/run.hpp"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.hpp"
#include "record/edit.hpp"
#include "record/edited_container.hpp"
#include "record/json_writer.hpp"

namespace weir::jq {
namespace {

constexpr size_t longest_excerpt = 29;
constexpr int64_t second_ms = 1000;

int64_t read_clock_ms(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * second_ms) + (time.tv_nsec / 1'000'000);
}

[[noreturn]] void refuse_effort() {
  throw LimitExceeded(
      fmt::format("works longer than the limit of {} or {} s of CPU time; does a loop never end?",
                  counted(max_steps, "step"), max_cpu_seconds));
}

// Stops early, so that describing a huge or deep value is cheap and passes no limit.
void write_start(Value value, Buffer& out, Arena& arena) {
  if (out.size() > longest_excerpt) return;
  if (value.kind() < Kind::array) {
    if (value.is(Kind::string)) value = Value::string(value.text(arena).substr(0, 2 * longest_excerpt));
    write_json(value, out, arena);
    return;
  }
  const bool array = value.is(Kind::array);
  out.push_back(array ? '[' : '{');
  for (size_t i = 0; i < value.size(arena) && out.size() <= longest_excerpt; ++i) {
    if (i > 0) out.push_back(',');
    if (!array) {
      write_start(value.members(arena)[i].key, out, arena);
      out.push_back(':');
    }
    write_start(array ? value.element(i, arena) : value.members(arena)[i].value, out, arena);
  }
  out.push_back(array ? ']' : '}');
}

}  // namespace

// Both are in order of last use, the latest first.
struct Run::Caches {
  struct Room {
    char* next;
    char* end;
  };
  struct Index {
    Value object;
    Value indexed;
    unsigned lookups;
  };
  std::array<Room, 32> rooms;
  std::array<Index, 8> indexes;
};

namespace {

// Moves the entry that fits, or else the oldest, to the front. Returns whether one fitted.
bool bring_to_front(auto& entries, auto fits) {
  const auto found = std::find_if(entries.begin(), entries.end() - 1, fits);
  std::rotate(entries.begin(), found, found + 1);
  return fits(entries.front());
}

}  // namespace

Run::Caches& Run::caches() {
  if (caches_ == nullptr) caches_ = arena.make(Caches{});
  return *caches_;
}

Value Run::indexed(Value object) {
  constexpr unsigned lookups_that_repay = 8;
  auto& indexes = caches().indexes;
  if (!bring_to_front(indexes,
                      [&](const Caches::Index& index) { return index.object.identical_to(object); })) {
    indexes.front() = {object, object, 0};
  }
  Caches::Index& index = indexes.front();
  if (++index.lookups == lookups_that_repay) index.indexed = EditedContainer::sealed(object, arena);
  return index.indexed;
}

// Room for `size` bytes that start with `head`: where it stands, if nothing has been put after it yet.
char* Run::extend(std::string_view head, size_t size) {
  auto& rooms = caches().rooms;
  const bool growing =
      bring_to_front(rooms, [&](const Caches::Room& room) { return room.next == head.end(); });
  Caches::Room& room = rooms.front();
  if (!growing || size - head.size() > static_cast<size_t>(room.end - room.next)) {
    const size_t capacity = growing ? size + (size / 2) : size;
    char* to = arena.allocate<char>(capacity);
    room = {copy_bytes(to, head), to + capacity};
  }
  room.next += size - head.size();
  return room.next - size;
}

Value Run::concatenate(std::span<Value> strings) {
  constexpr size_t longest_copied = 512;
  size_t size = 0;
  bool plain = true;
  for (Value& part : strings) {
    if (part.form() > Form::plain_string) part = as_key(part, arena);
    size += part.raw().size();
    plain &= part.form() == Form::plain_string;
  }
  const std::string_view head = strings[0].raw();
  const bool extended = head.size() > longest_copied;
  char* const begin = extended ? extend(head, size) : arena.allocate<char>(size);
  char* end = extended ? begin + head.size() : copy_bytes(begin, head);
  for (const Value part : strings.subspan(1)) end = copy_bytes(end, part.raw());
  return plain ? Value::plain_string({begin, size}) : Value::string({begin, size});
}

// The CPU clock costs a system call, so it is read only when the cheap clock has ticked.
void Run::check_effort() {
  const bool first = steps_ == 0;
  steps_ += steps_between_checks - std::exchange(steps_to_check_, steps_between_checks);
  if (steps_ > max_steps) refuse_effort();
  const int64_t tick_ms = read_clock_ms(CLOCK_MONOTONIC_COARSE);
  if (std::exchange(last_tick_ms_, tick_ms) == tick_ms || first) return;
  const int64_t cpu_ms = read_clock_ms(CLOCK_THREAD_CPUTIME_ID);
  if (cpu_deadline_ms_ == 0) cpu_deadline_ms_ = cpu_ms + (max_cpu_seconds * second_ms);
  if (cpu_ms > cpu_deadline_ms_) refuse_effort();
}

void Run::refuse_depth() {
  throw LimitExceeded("recurses deeper than the limit of the stack; does a recursion never end?");
}

Value Run::fail_with(fmt::string_view format, fmt::format_args arguments) {
  constexpr size_t cost = 20;
  step(cost);
  return raise(string(fmt::vformat(format, arguments)));
}

Value Run::refuse(Value value, std::string_view complaint) {
  return fail("{} {}", describe(value), complaint);
}

Value Run::refuse(Value left, Value right, std::string_view complaint) {
  return fail("{} and {} {}", describe(left), describe(right), complaint);
}

std::string Run::excerpt(Value value) {
  Buffer json;
  write_start(value, json, arena);
  if (json.size() <= longest_excerpt) return std::string(json.view());
  static constexpr std::array<std::string_view, 7> closers{"", "", "", "", "\"", "]", "}"};
  const std::string_view closer = closers.at(static_cast<size_t>(value.kind()));
  return abbreviate(json.view(), longest_excerpt - 3 - closer.size()).append(closer);
}

std::string Run::describe(Value value) {
  return fmt::format("{} ({})", kind_name(value.kind()), excerpt(value));
}

}  // namespace weir::jq
