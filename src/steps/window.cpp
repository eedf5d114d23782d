#include <boost/unordered/unordered_flat_map.hpp>
#include <list>
#include <map>

#include "base/log.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"
#include "steps/grouping.hpp"
#include "steps/prefetch.hpp"
#include "steps/variables.hpp"
#include "steps/window_output.hpp"

namespace weir::steps {
namespace {

// An output is one record, and must leave a later `map` room to add to it.
constexpr size_t max_window_bytes = max_record_bytes / 2;

struct WindowOptions {
  config::Expression key;
  std::optional<Duration> length;
  std::optional<size_t> count;
  config::Expression time;
  Duration lateness = std::chrono::seconds(5);
  std::optional<Duration> max_age;
  ByteSize max_bytes{size_t{128} << 20};

  int64_t length_ms() const { return to_milliseconds(*length); }
  bool on_the_clock() const { return length && !time; }

  // How long a window may stay open.
  Duration lifetime() const {
    if (on_the_clock()) return std::min(*length, max_age.value_or(*length));
    return max_age.value_or(time ? 2 * *length + lateness : std::chrono::minutes(1));
  }
};

class Windows final : public KeyedStep {
 public:
  Windows(const WindowOptions& options, const Context& context)
      : options_(options),
        context_(context),
        closes_by_time_(context.publishing == Publishing::as_it_goes),
        output_(context.publishing == Publishing::as_it_goes) {}

  void apply(Batch& batch, Instant now, Emit emit) override {
    close_expired(now, emit);
    std::vector<HoldPointer> holds;
    const std::vector<Row> rows = std::exchange(batch.rows, {});
    for (const Row& row : rows) {
      prefetch_ahead(rows, row);
      Status status = row.body.present() ? gather(row, hold_for(row, batch, holds), now, emit)
                                         : pass_tombstone(row, batch, emit);
      if (!status) [[unlikely]]
        batch.refuse(row, std::move(status.error().message));
      absorbed_ += status ? 1 : 0;
    }
    for (const auto& hold : holds) {
      if (--hold->members == 0) hold->ack.settle();
    }
    output_.send(emit);
  }

  std::optional<Instant> next_timer() const override {
    return by_age_.empty() ? std::nullopt
                           : std::optional(by_age_.front().window.opened + options_.lifetime());
  }

  void on_timer(Instant now, Emit emit) override {
    close_expired(now, emit);
    output_.send(emit);
  }

  void flush(Emit emit) override {
    while (!by_age_.empty()) close(by_age_.begin(), "end", emit);
    output_.send(emit);
  }

  void revoke(std::string_view origin) override {
    for (auto next = by_age_.begin(); next != by_age_.end();) {
      const auto entry = next++;
      bytes_ -= entry->window.bytes();
      entry->window.drop(origin);
      bytes_ += entry->window.bytes();
      if (entry->window.members().empty()) remove(entry);
    }
  }

  size_t take_absorbed() override { return std::exchange(absorbed_, 0); }

 private:
  struct Entry;
  using Place = std::list<Entry>::iterator;
  using DueTimes = std::multimap<int64_t, Place>;
  struct Entry {
    Entry(std::string_view identity, size_t key_bytes, const Envelope& first)
        : window(identity, key_bytes, first) {}

    OpenWindow window;
    std::optional<DueTimes::iterator> due;
  };

  // Each counts as a member itself until the batch is done, so that it is not settled in between.
  static const HoldPointer& hold_for(const Row& row, const Batch& batch, std::vector<HoldPointer>& holds) {
    const Origin& origin = *row.record->origin;
    const auto found = std::find_if(holds.rbegin(), holds.rend(),
                                    [&](const auto& hold) { return same_bytes(hold->origin, origin.name); });
    if (found != holds.rend()) return *found;
    return holds.emplace_back(std::make_unique<Hold>(batch.ack.share(), std::string(origin.name),
                                                     std::string(origin.position_name), 1));
  }

  Status gather(const Row& row, const HoldPointer& hold, Instant now, Emit emit) {
    const int64_t time_ms = options_.time ? WEIR_TRY(event_time_ms(options_.time, row)) : 0;
    WEIR_TRY(identify(row));
    json_.clear();
    write_json(row.body, json_, config::fresh_scratch());

    auto entry = window_for(row, time_ms, now);
    if (!entry->window.members().empty() && entry->window.text().size() + json_.size() > max_window_bytes) {
      close_for_room(entry, emit);
      entry = window_for(row, time_ms, now);
    }
    bytes_ -= entry->window.bytes();
    entry->window.add(json_.view(), hold, row.record->position);
    if (!context_.lane.is_production()) entry->window.add_stamps(*row.envelope);
    bytes_ += entry->window.bytes();

    if (entry->window.members().size() == options_.count) close(entry, "count", emit);
    if (options_.time) advance_time(time_ms, emit);
    if (bytes_ > options_.max_bytes.bytes) make_room(emit);
    return {};
  }

  // What was gathered for its key goes first, or it would bring the deleted key back.
  Status pass_tombstone(const Row& row, Batch& batch, Emit emit) {
    WEIR_TRY(identify(row));
    if (options_.time) {
      for (auto next = by_age_.begin(); next != by_age_.end();) {
        if (const auto entry = next++; entry->window.key_json() == identity_.view())
          close(entry, "tombstone", emit);
      }
    } else if (const auto found = by_identity_.find(identity_.view()); found != by_identity_.end()) {
      close(found->second, "tombstone", emit);
    }
    output_.send(emit);
    Batch tombstone = batch.split({row});
    tombstone.ack = batch.ack.share();
    emit(std::move(tombstone));
    return {};
  }

  Status identify(const Row& row) {
    identity_.clear();
    if (options_.key && (row.body.present() || options_.key.reads_envelope())) {
      WEIR_TRY(write_key(options_.key, row, identity_));
    } else {
      identity_.append("null");
    }
    key_bytes_ = identity_.size();
    return {};
  }

  Place window_for(const Row& row, int64_t time_ms, Instant now) {
    int64_t start_ms = 0;
    if (options_.time) {
      const int64_t length_ms = options_.length_ms();
      start_ms = time_ms - (((time_ms % length_ms) + length_ms) % length_ms);
      identity_.truncate(key_bytes_);
      identity_.append({reinterpret_cast<const char*>(&start_ms), sizeof(start_ms)});
    }
    if (const auto found = by_identity_.find(identity_.view()); found != by_identity_.end())
      return found->second;

    const auto entry = by_age_.emplace(by_age_.end(), identity_.view(), key_bytes_, *row.envelope);
    entry->window.opened = now;
    entry->window.start_ms = start_ms;
    by_identity_.emplace(entry->window.identity(), entry);
    bytes_ += entry->window.bytes();
    if (options_.time && closes_by_time_) {
      const bool late = time_has_passed(entry->window);
      if (late) warn_of_late(row);
      // Late records get a period to gather in.
      set_due(entry, late ? latest_ms_ + options_.length_ms() : due_ms_of(entry->window));
    }
    return entry;
  }

  void set_due(Place entry, int64_t due_ms) {
    entry->due = by_due_.emplace_hint(by_due_.end(), due_ms, entry);
  }

  void warn_of_late(const Row& row) {
    if (!throttle_.allows()) return;
    log::warning("{}: {} had closed the period of {}, which gets another output; raise lateness{}",
                 context_.pipeline, context_.component, describe(*row.record),
                 context_.publishing == Publishing::at_end ? " or max_bytes" : "");
  }

  int64_t due_ms_of(const OpenWindow& window) const {
    return window.start_ms + options_.length_ms() + to_milliseconds(options_.lateness);
  }
  bool time_has_passed(const OpenWindow& window) const {
    return options_.time && due_ms_of(window) <= latest_ms_;
  }

  void advance_time(int64_t time_ms, Emit emit) {
    latest_ms_ = std::max(latest_ms_, time_ms);
    while (!by_due_.empty() && by_due_.begin()->first <= latest_ms_)
      close(by_due_.begin()->second, "time", emit);
  }

  void close_expired(Instant now, Emit emit) {
    const bool full_length = options_.on_the_clock() && options_.lifetime() == *options_.length;
    while (!by_age_.empty() && *next_timer() <= now)
      close(by_age_.begin(), full_length ? "time" : "max_age", emit);
  }

  void make_room(Emit emit) {
    if (options_.time && !std::exchange(closes_by_time_, true)) {
      for (auto entry = by_age_.begin(); entry != by_age_.end(); ++entry)
        set_due(entry, due_ms_of(entry->window));
      advance_time(latest_ms_, emit);
      by_identity_.rehash(0);  // from now on it holds few periods, and can stay in the cache
    }
    while (bytes_ > options_.max_bytes.bytes) close_for_room(by_age_.begin(), emit);
  }

  void close_for_room(Place entry, Emit emit) {
    if (throttle_.allows()) {
      log::warning(
          "{}: {} closes windows early, at {} in all or {} in one, so a key can have more outputs; "
          "raise max_bytes, or make the records smaller with a map before it",
          context_.pipeline, context_.component, format_size(options_.max_bytes.bytes),
          format_size(max_window_bytes));
    }
    close(entry, "max_bytes", emit);
  }

  void close(Place entry, std::string_view reason, Emit emit) {
    const OpenWindow& window = entry->window;
    prefetch_after(entry);
    output_.add(
        window,
        {reason, options_.time ? std::optional(window.start_ms + options_.length_ms()) : std::nullopt}, emit);
    remove(entry);
  }

  // Windows mostly close in the order in which they opened, long after their memory was last touched.
  void prefetch_after(Place entry) const {
    if (++entry == by_age_.end()) return;
    const OpenWindow& next = entry->window;
    for (size_t at = 0; at < 256; at += 64) __builtin_prefetch(next.text().data() + at);
    if (entry->due) __builtin_prefetch(&**entry->due);
    if (++entry == by_age_.end()) return;
    for (size_t at = 0; at < sizeof(Entry); at += 64)
      __builtin_prefetch(reinterpret_cast<const char*>(&*entry) + at);
  }

  void remove(Place entry) {
    bytes_ -= entry->window.bytes();
    by_identity_.erase(entry->window.identity());
    if (entry->due) by_due_.erase(*entry->due);
    by_age_.erase(entry);
  }

  const WindowOptions& options_;
  const Context& context_;
  // A finite run keeps past periods open until they fill its memory, so that its input may be in any order.
  bool closes_by_time_;
  std::list<Entry> by_age_;
  boost::unordered_flat_map<std::string_view, Place> by_identity_;
  DueTimes by_due_;
  int64_t latest_ms_ = INT64_MIN;  // of the records' own times
  size_t bytes_ = 0;
  size_t absorbed_ = 0;
  WindowOutput output_;
  log::Throttle throttle_;

  // The row in hand.
  Buffer identity_;
  size_t key_bytes_ = 0;
  Buffer json_;
};

class WindowSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options.add("key", options_.key, "Records with equal keys are gathered together. Without it, all are.");
    options.add("count", options_.count, "A window closes when it has this many records.").at_least(1);
    options.add(
        "for", options_.length,
        "A window closes this long after its first record arrived. That clock stands still in a finite "
        "run. With `time`, it is the length of each period.");
    options.add(
        "time", options_.time,
        "The record's own time, as epoch milliseconds or ISO 8601 text. Windows are then the periods of "
        "`for`, counted from the start of 1970 in UTC.");
    options.add("lateness", options_.lateness,
                "With `time`: a period closes once a record is this far past its end. Records that come "
                "later still form another window.");
    options.add(
        "max_age", options_.max_age,
        "No window stays open longer, on the clock. The default is `for`; with `time`, twice that and "
        "`lateness`; with `count` alone, a minute.");
    options.add("max_bytes", options_.max_bytes,
                "The memory for all open windows. Past it the oldest closes early, with a warning.");
  }

  Status prepare(const config::Node& node, config::Scope& scope) override {
    if (!options_.length && !options_.count)
      return node.error("a window step needs \"for\", \"count\" or both");
    if (options_.time && (!options_.length || options_.length_ms() == 0)) {
      return node.error("with \"time\", a window step needs \"for\", the length of a period, of 1ms or more");
    }
    if (!options_.time && node.find("lateness") != nullptr) {
      return node.find("lateness")->error("lateness has a meaning only with \"time\"");
    }
    return declare_variable(std::string(window_variable), node, scope);
  }

  Result<Step> open(const Context& context) const override {
    return std::make_unique<Windows>(options_, context);
  }

 private:
  WindowOptions options_;
};

const bool registered = config::Registry<config::StepSpec>::add<WindowSpec>(
    {"window"},
    "Gathers records by key, for a time or a count, into one record whose body is the array of their bodies. "
    "It has the window's key, and the headers and variables of its first record. `$window` holds `key`, "
    "`closed_by` and, with `time`, `start` and `end`. No record is acknowledged before its window is "
    "delivered.");

}  // namespace
}  // namespace weir::steps
