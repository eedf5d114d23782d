#include "steps/originals.hpp"

#include <cstdlib>

#include "record/pass_on.hpp"

namespace weir::steps {

size_t Originals::sift(Batch& batch, std::span<const Mark> marks) {
  const auto flight = std::make_shared<Flight>();
  const auto followers =
      settings_.duplicates_wait && batch.ack.awaited() ? std::make_shared<Followers>() : nullptr;
  size_t crowded_out = 0;

  const std::scoped_lock lock(mutex_);
  while (!flights_.empty() && (flights_.front()->landed || flights_.front()->end() <= keys_.begin()))
    flights_.pop_front();
  flight->first = keys_.end();
  flights_.push_back(flight);

  size_t kept = 0;
  for (size_t i = 0; i < marks.size(); ++i) {
    const auto& [key, time_ms] = marks[i];
    const Record& record = *batch.rows[i].record;
    if (key) {
      if (const auto seen = keys_.find(*key)) {
        if (std::abs(time_ms - seen->time_ms) < settings_.within_ms) {
          if (followers) follow(seen->number, record, followers);
          continue;
        }
        keys_.forget(seen->number);
      }
      if (keys_.size() == settings_.max_keys) {
        crowded_out += std::abs(time_ms - keys_.oldest_time_ms()) < settings_.within_ms ? 1 : 0;
        keys_.drop_oldest();
      }
      keys_.add(*key, time_ms);
      flight->places.add(record.origin->name, record.position);
    }
    batch.rows[kept++] = batch.rows[i];
  }
  batch.rows.resize(kept);

  // Followers share the source's own acknowledgement, so no flight ever waits for another.
  if (followers && followers->flights > 0) followers->ack = batch.ack.share();
  if (flight->places.size() == 0) {
    flights_.pop_back();
    return crowded_out;
  }
  batch.ack =
      Ack([self = shared_from_this(), flight, source = std::move(batch.ack)](const Outcome& outcome) mutable {
        self->land(*flight, outcome);
        pass_on(outcome, source);
      });
  return crowded_out;
}

void Originals::follow(uint64_t original, const Record& duplicate,
                       const std::shared_ptr<Followers>& followers) {
  const auto after =
      std::ranges::upper_bound(flights_, original, {}, [](const auto& flight) { return flight->first; });
  if (after == flights_.begin()) return;
  Flight& flight = **std::prev(after);
  if (flight.landed || original >= flight.end()) return;
  followers->places.add(duplicate.origin->name, duplicate.position);
  followers->originals.push_back(original);
  if (flight.followers.empty() || flight.followers.back() != followers) {
    flight.followers.push_back(followers);
    ++followers->flights;
  }
}

void Originals::land(Flight& flight, const Outcome& outcome) {
  std::vector<std::shared_ptr<Followers>> done;
  {
    const std::scoped_lock lock(mutex_);
    flight.landed = true;
    if (outcome.settled) {
      forget_rejected(flight, outcome.rejections);
    } else {
      for (uint64_t number = flight.first; number < flight.end(); ++number) keys_.forget(number);
    }
    for (auto& followers : std::exchange(flight.followers, {})) {
      followers->failed |= !outcome.settled;
      if (--followers->flights == 0) done.push_back(std::move(followers));
    }
  }
  for (const auto& followers : done) followers->failed ? followers->ack.fail() : followers->ack.settle();
}

void Originals::forget_rejected(const Flight& flight, std::span<const Rejection> rejections) {
  const auto rejected = flight.places.rejected(rejections);
  if (rejected.empty()) return;
  for (const auto& [index, rejection] : rejected) keys_.forget(flight.first + index);
  for (const auto& followers : flight.followers) {
    for (size_t i = 0; i < followers->originals.size(); ++i) {
      const auto match = rejected.find(followers->originals[i] - flight.first);
      if (match != rejected.end()) followers->ack.report(followers->places.restate(*match->second, i));
    }
  }
}

void Originals::expire(int64_t now_ms) {
  const std::scoped_lock lock(mutex_);
  while (keys_.size() > 0 && now_ms - keys_.oldest_time_ms() >= settings_.within_ms) keys_.drop_oldest();
}

void Originals::revoke(std::string_view origin) {
  const std::scoped_lock lock(mutex_);
  for (const auto& flight : flights_) {
    for (size_t i = 0; i < flight->places.size() && !flight->landed; ++i) {
      if (flight->places.origin(i) == origin) keys_.forget(flight->first + i);
    }
  }
}

}  // namespace weir::steps
