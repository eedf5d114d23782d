#include "tools/load/rig.hpp"

#include <malloc.h>

#include <algorithm>

#include "base/text.hpp"

namespace weir::tools::load {
namespace {

using namespace std::chrono_literals;

constexpr Duration glance = 50ms;

Tallies tallies_of(const Rig& rig) {
  Tallies tallies;
  for (const auto& sender : rig.senders) tallies.push_back(sender->tally());
  for (const auto& watcher : rig.watchers) tallies.push_back(watcher->tally());
  return tallies;
}

Status check_health(const Rig& rig) {
  WEIR_TRY(rig.halt.check());
  for (const auto& watcher : rig.watchers) WEIR_TRY(watcher->health());
  return {};
}

Status await_senders(Rig& rig, std::span<const Flight> flights, const Progress& progress) {
  Instant trimmed = Clock::system().now();
  for (bool done = false; !done;) {
    sleep_for(glance, rig.halt.token());
    WEIR_TRY(check_health(rig));
    const Instant now = Clock::system().now();
    if (now - trimmed > 1s) {  // or the allocator would keep ever more of what has been freed
      malloc_trim(0);
      trimmed = now;
    }
    progress(tallies_of(rig), now - flights.front().start);
    done = true;
    for (size_t i = 0; i < flights.size(); ++i) {
      Sender& sender = *rig.senders[i];
      if (now > flights[i].end() + rig.plan.timeout) sender.cut_off();
      if (sender.is_done()) {
        WEIR_TRY(sender.land());
      } else {
        done = false;
      }
    }
  }
  return {};
}

// Once nothing is missing it still lingers, for a duplicate of one of the last events.
Status await_outputs(Rig& rig, Instant start, const Progress& progress) {
  uint64_t last_missing = UINT64_MAX;
  for (Instant last_change;; sleep_for(glance, rig.halt.token())) {
    WEIR_TRY(check_health(rig));
    const Instant now = Clock::system().now();
    const Tallies tallies = tallies_of(rig);
    progress(tallies, now - start);
    uint64_t missing = 0;
    Duration linger = rig.watchers.empty() ? 0ms : 500ms;
    for (const Tally& tally : tallies) {
      missing += tally.lost();
      linger = std::max(linger, 2 * tally.resolution);
    }
    if (std::exchange(last_missing, missing) != missing) last_change = now;
    if (now - last_change >= (missing == 0 ? linger : rig.plan.timeout)) return {};
  }
}

}  // namespace

void Halt::request(std::string reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (reason_.empty()) reason_ = std::move(reason);
  }
  source_.request_stop();
}

Status Halt::check() const {
  const std::scoped_lock lock(mutex_);
  return reason_.empty() ? Status() : fatal("{}", reason_);
}

Status Rig::open() {
  for (const Watch& watch : plan.watches)
    WEIR_TRY(watchers.emplace_back(std::make_unique<Watcher>(watch, lane))->start(services, halt.token()));
  for (const Traffic* traffic : plan.traffic())
    senders.push_back(WEIR_TRY(Sender::open(*traffic, contexts.add(traffic->name))));
  return {};
}

Status Rig::send_all(Sender& sender, const Flight& flight, std::string_view what) const {
  sender.launch(flight, flight.numbered ? std::span(watchers) : std::span(watchers).first(0));
  uint64_t sent = 0;
  for (Instant last_change = Clock::system().now(); !sender.is_done() && sleep_for(5ms, halt.token());) {
    const Tally tally = sender.tally();
    const Instant now = Clock::system().now();
    if (std::exchange(sent, tally.sent) != tally.sent) last_change = now;
    if (tally.errors > 0 || now - last_change > plan.timeout) break;
  }
  sender.cut_off();
  WEIR_TRY(sender.land());
  WEIR_TRY(halt.check());
  const Tally tally = sender.tally();
  if (tally.sent == tally.planned) return {};
  return fatal(
      "{} was not taken: {}", what,
      tally.first_error.empty() ? "no answer within " + format_duration(plan.timeout) : tally.first_error);
}

Status Rig::fill(const Seed& seed, const Events& records, Share share) {
  const auto sender = WEIR_TRY(Sender::open(seed, contexts.add("seed " + seed.name)));
  const uint64_t count = seed.count == 0 ? records.sample_size() : seed.count;
  log::info("seeding the twin of {} with {}", seed.name, counted(count, "record"));
  const Flight flight{
      .events = &records, .schedule = Schedule::at_once(count), .share = share, .numbered = false};
  return send_all(*sender, flight, "the seed for " + seed.name);
}

Trial fly(Rig& rig, std::span<const Flight> flights, const Progress& progress) {
  const size_t sends = rig.plan.sends.size();
  for (const auto& watcher : rig.watchers) watcher->open_books(flights.first(sends), rig.plan.timeout);
  for (size_t i = 0; i < flights.size(); ++i)
    rig.senders[i]->launch(flights[i], std::span(rig.watchers).first(i < sends ? rig.watchers.size() : 0));

  Status finished = await_senders(rig, flights, progress);
  for (const auto& sender : rig.senders) sender->cut_off();
  for (const auto& sender : rig.senders) std::ignore = sender->land();  // the first failure is known
  if (finished) finished = await_outputs(rig, flights.front().start, progress);

  Trial trial{tallies_of(rig), finished};
  for (const auto& watcher : rig.watchers) watcher->close_books();
  const Duration elapsed = Clock::system().now() - flights.front().start;
  if (!finished) {
    for (Tally& tally : trial.tallies) tally.elapsed = std::min(tally.elapsed, elapsed);
  }
  return trial;
}

}  // namespace weir::tools::load
