#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "tools/load/flight.hpp"
#include "tools/load/key_index.hpp"
#include "tools/load/tally.hpp"

namespace weir::tools::load {

/// The accounts of one watch: which outputs each event still owes. One thread at a time.
///
/// Its memory follows what is under way, not what has been sent, and a backlog of events that owe alike takes
/// none. An event is forgotten once it and all before it are settled, so an output for a forgotten event is a
/// duplicate. One that takes longer than `patience` moves to a list of the overdue, which is bounded too:
/// past that bound a late output and a duplicate cannot be told apart, and are taken for late while any of
/// those written off is missing.
class Ledger {
 public:
  struct Event {
    uint64_t sequence;
    uint32_t outputs;
    std::span<const uint64_t> keys;  ///< Under which a later event overwrites its outputs.
    std::optional<uint64_t> match;
  };

  /// The flights must outlive it.
  Ledger(std::span<const Flight> flights, Duration patience);

  /// Before it is sent. Another generator's event is never counted, but can supersede one of these.
  void expect(const Event& event);
  /// Its sending failed, so it may or may not arrive.
  void withdraw(uint64_t sequence);
  /// Its sending has ended. Events that were sent before now may have reached the store before it.
  void confirm(uint64_t sequence);

  /// An output of this event. `identity` tells it from the event's other outputs. Returns whether the event
  /// is this generator's.
  bool arrive(uint64_t sequence, std::optional<uint64_t> identity, Instant when);
  /// The same for an output that is known only by a value of its event's.
  bool arrive_matching(uint64_t match, std::optional<uint64_t> identity, Instant when);

  /// Forgets what can be forgotten.
  void tidy(Instant now);

  /// For the counts that are the watcher's to keep.
  Tally& counts() { return tally_; }
  Tally tally() const;

 private:
  struct Entry {
    enum class State : uint8_t { unannounced, counted, uncounted };

    uint32_t owed = 0;
    uint32_t overwritten = 0;  // how many of its outputs later events have overwritten
    State state = State::unannounced;

    uint32_t superseded() const { return std::min(owed, overwritten); }
    bool operator==(const Entry&) const = default;
  };

  struct Run {
    Entry entry;
    uint32_t length;
  };

  struct Book {
    const Flight* flight;
    uint64_t first;  // the number of `entries.front()`
    uint64_t end = first;
    std::deque<Entry> entries;
    std::deque<Run> backlog;  // the events after `entries` and up to `end`, of which nothing has been heard
    uint64_t written_off_up_to = 0;
    uint64_t lost_written_off = 0;

    void append(Entry entry);
    /// `sequence` is from `first` and below `end`.
    Entry& at(uint64_t sequence);
  };

  Book* book_of(uint64_t sequence);
  Entry* find(Book& book, uint64_t sequence);
  void change(Entry& entry, uint32_t owed, uint32_t overwritten);
  bool is_new(uint64_t sequence, std::optional<uint64_t> identity);
  void receive(const Book& book, uint64_t sequence, Instant when);
  void overwrite_earlier(const Book& book, uint64_t sequence);
  bool can_leave(Book& book, Instant now) const;
  void forget(uint64_t sequence);

  const Duration patience_;
  std::vector<Book> books_;
  std::map<uint64_t, Entry> overdue_;
  KeyIndex keys_;
  KeyIndex matches_;
  std::unordered_map<uint64_t, uint64_t> overlaps_up_to_;
  std::unordered_map<uint64_t, std::vector<uint64_t>> identities_;
  metrics::Histogram latency_;
  Tally tally_;
};

}  // namespace weir::tools::load
