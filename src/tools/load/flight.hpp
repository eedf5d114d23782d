#pragma once

#include "tools/load/events.hpp"
#include "tools/load/schedule.hpp"

namespace weir::tools::load {

/// Which events are this generator's: every `of`th, from `index`.
struct Share {
  uint64_t index = 0;
  uint64_t of = 1;

  bool has(uint64_t event) const { return of == 1 || event % of == index; }
  uint64_t among(uint64_t events) const { return (events + of - 1 - index) / of; }
};

/// One pass of some events through a schedule.
struct Flight {
  const Events* events;
  Schedule schedule;
  uint64_t first_sequence = 1;
  Share share;
  bool numbered = true;  ///< Whether the events carry `load-test-seq`. Seeds do not, so no watch counts them.
  bool ordered = true;   ///< Whether they reach the twin in the order of their numbers.
  Instant start = Clock::system().now();
  Duration start_since_epoch = std::chrono::system_clock::now().time_since_epoch();

  bool covers(uint64_t sequence) const { return sequence - first_sequence < schedule.count(); }
  Instant planned(uint64_t sequence) const { return start + schedule.time_of(sequence - first_sequence); }
  Instant end() const { return start + schedule.length(); }

  void start_at(Instant moment) {
    start_since_epoch += moment - start;
    start = moment;
  }
};

}  // namespace weir::tools::load
