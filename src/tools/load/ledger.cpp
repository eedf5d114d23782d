#include "tools/load/ledger.hpp"

#include <algorithm>

namespace weir::tools::load {
namespace {

constexpr size_t most_overdue = 100'000;

}  // namespace

Ledger::Ledger(std::span<const Flight> flights, Duration patience) : patience_(patience) {
  for (const Flight& flight : flights) {
    books_.push_back({&flight, flight.first_sequence});
    tally_.elapsed = std::max(tally_.elapsed, flight.schedule.length());
  }
}

void Ledger::Book::append(Entry entry) {
  if (backlog.empty() || backlog.back().entry != entry || backlog.back().length == UINT32_MAX)
    backlog.push_back({entry, 0});
  ++backlog.back().length;
  ++end;
}

Ledger::Entry& Ledger::Book::at(uint64_t sequence) {
  while (entries.size() <= sequence - first) {
    entries.push_back(backlog.front().entry);
    if (--backlog.front().length == 0) backlog.pop_front();
  }
  return entries[sequence - first];
}

Ledger::Book* Ledger::book_of(uint64_t sequence) {
  const auto found =
      std::ranges::find_if(books_, [&](const Book& book) { return book.flight->covers(sequence); });
  return found == books_.end() ? nullptr : &*found;
}

Ledger::Entry* Ledger::find(Book& book, uint64_t sequence) {
  if (sequence >= book.first) return sequence < book.end ? &book.at(sequence) : nullptr;
  const auto found = overdue_.find(sequence);
  return found == overdue_.end() ? nullptr : &found->second;
}

void Ledger::change(Entry& entry, uint32_t owed, uint32_t overwritten) {
  const bool counted = entry.state == Entry::State::counted;
  if (counted) tally_.superseded -= entry.superseded();
  entry.owed = owed;
  entry.overwritten = overwritten;
  if (counted) tally_.superseded += entry.superseded();
}

void Ledger::expect(const Event& event) {
  Book* book = book_of(event.sequence);
  if (book == nullptr || event.sequence < book->first) return;
  while (book->end < event.sequence) book->append({});
  const bool ours = book->flight->share.has(event.sequence - book->flight->first_sequence);
  const Entry entry{event.outputs, 0, ours ? Entry::State::counted : Entry::State::uncounted};
  if (book->end == event.sequence) {
    book->append(entry);
  } else {
    book->at(event.sequence) = entry;
  }
  if (ours) tally_.expected += event.outputs;
  for (const uint64_t key : event.keys) keys_.add(event.sequence, key);
  if (event.outputs == 0) overwrite_earlier(*book, event.sequence);  // a delete leaves nothing to be seen
  if (event.match) matches_.add(event.sequence, *event.match);
}

void Ledger::withdraw(uint64_t sequence) {
  Book* book = book_of(sequence);
  Entry* entry = book == nullptr ? nullptr : find(*book, sequence);
  if (entry == nullptr || entry->state != Entry::State::counted) return;
  tally_.expected -= entry->owed;
  change(*entry, entry->owed, 0);
  entry->state = Entry::State::uncounted;
}

void Ledger::confirm(uint64_t sequence) {
  if (keys_.keys_of(sequence).empty()) return;
  const Book& book = *book_of(sequence);
  overlaps_up_to_[sequence] = book.end - 1;
}

bool Ledger::arrive(uint64_t sequence, std::optional<uint64_t> identity, Instant when) {
  Book* book = book_of(sequence);
  if (book == nullptr) return false;
  const bool ours = book->flight->share.has(sequence - book->flight->first_sequence);
  Entry* entry = find(*book, sequence);
  if (entry != nullptr && entry->owed > 0 && is_new(sequence, identity)) {
    change(*entry, entry->owed - 1, entry->overwritten);
    if (entry->state == Entry::State::counted) receive(*book, sequence, when);
    overwrite_earlier(*book, sequence);
    if (entry->owed == 0 && sequence < book->first && matches_.keys_of(sequence).empty()) {
      overdue_.erase(sequence);
      forget(sequence);
    }
  } else if (!ours) {
    return false;
  } else if (sequence >= book->first && (entry == nullptr || entry->state == Entry::State::unannounced)) {
    ++tally_.unmatched;
  } else if (entry == nullptr && sequence <= book->written_off_up_to && book->lost_written_off > 0) {
    --book->lost_written_off;
    receive(*book, sequence, when);
  } else {
    ++tally_.duplicated;
  }
  return ours;
}

// Where outputs overwrite each other, what is seen is the latest's. Otherwise events are served in turn.
bool Ledger::arrive_matching(uint64_t match, std::optional<uint64_t> identity, Instant when) {
  std::set<uint64_t>* waiting = matches_.waiting(match);
  if (waiting == nullptr || waiting->empty()) {
    if (books_.front().flight->share.index != 0) return false;  // every generator sees it, and one counts it
    ++(waiting == nullptr ? tally_.unmatched : tally_.duplicated);
    return true;
  }
  const uint64_t sequence = keys_.keys_of(*waiting->begin()).empty() ? *waiting->begin() : *waiting->rbegin();
  const bool ours = arrive(sequence, identity, when);
  if (find(*book_of(sequence), sequence)->owed == 0) waiting->erase(sequence);
  return ours;
}

bool Ledger::is_new(uint64_t sequence, std::optional<uint64_t> identity) {
  if (!identity) return true;
  std::vector<uint64_t>& seen = identities_[sequence];
  if (std::ranges::contains(seen, *identity)) return false;
  seen.push_back(*identity);
  return true;
}

void Ledger::receive(const Book& book, uint64_t sequence, Instant when) {
  ++tally_.received;
  const Duration latency = when - book.flight->planned(sequence);
  if (latency < Duration::zero()) {
    ++tally_.skewed;
    return;
  }
  latency_.record(latency);
  tally_.elapsed = std::max(tally_.elapsed, when - book.flight->start);
}

// Requests that were under way together may have been stored in either order.
void Ledger::overwrite_earlier(const Book& book, uint64_t sequence) {
  const std::span<const uint64_t> keys = keys_.keys_of(sequence);
  if (keys.empty()) return;
  uint64_t last = sequence;
  if (!book.flight->ordered) {
    const auto confirmed = overlaps_up_to_.find(sequence);
    last = confirmed == overlaps_up_to_.end() ? UINT64_MAX : confirmed->second;
  }
  for (const uint64_t key : keys) {
    std::set<uint64_t>& waiting = *keys_.waiting(key);
    waiting.erase(sequence);
    for (auto other = waiting.begin(); other != waiting.end();) {
      Book& others = *book_of(*other);
      const bool earlier = &others == &book
                               ? *other <= last
                               : others.flight->planned(*other) <= book.flight->planned(sequence);
      if (!earlier && books_.size() == 1) break;
      if (!earlier) {
        ++other;
        continue;
      }
      Entry& entry = *find(others, *other);
      change(entry, entry.owed, keys_.keys_of(*other).size() == 1 ? entry.owed : entry.overwritten + 1);
      other = waiting.erase(other);
    }
  }
}

// An event that is found by a value stays for a while, or a duplicate of it would not be recognised.
bool Ledger::can_leave(Book& book, Instant now) const {
  const Entry& entry = book.at(book.first);
  const Flight& flight = *book.flight;
  if (entry.state == Entry::State::unannounced) return !flight.share.has(book.first - flight.first_sequence);
  if (entry.owed == 0 && matches_.keys_of(book.first).empty()) return true;
  return now - flight.planned(book.first) > patience_;
}

void Ledger::tidy(Instant now) {
  for (Book& book : books_) {
    for (; book.first < book.end && can_leave(book, now); book.entries.pop_front(), ++book.first) {
      if (book.entries.front().owed > 0) {
        overdue_.emplace(book.first, book.entries.front());
      } else {
        forget(book.first);
      }
    }
  }
  for (; overdue_.size() > most_overdue; overdue_.erase(overdue_.begin())) {
    const auto& [sequence, entry] = *overdue_.begin();
    Book& book = *book_of(sequence);
    book.written_off_up_to = std::max(book.written_off_up_to, sequence);
    if (entry.state == Entry::State::counted) book.lost_written_off += entry.owed - entry.superseded();
    forget(sequence);
  }
}

void Ledger::forget(uint64_t sequence) {
  keys_.forget(sequence);
  matches_.forget(sequence);
  if (!overlaps_up_to_.empty()) overlaps_up_to_.erase(sequence);
  if (!identities_.empty()) identities_.erase(sequence);
}

Tally Ledger::tally() const {
  Tally whole = tally_;
  whole.latency = latency_.distribution();
  return whole;
}

}  // namespace weir::tools::load
