#include "tools/mirror/turns.hpp"

#include <typeinfo>

#include "base/log.hpp"
#include "base/text.hpp"
#include "tools/mirror/events.hpp"
#include "tools/mirror/judge.hpp"
#include "tools/mirror/shared_lookups.hpp"

namespace weir::tools::mirror {
namespace {

struct Seat {
  size_t side;
  size_t pass;
};

// The candidate plays between the primary's passes, so a clock that shows both of them one time shows it the
// same.
constexpr std::array seats{Seat{0, 1}, Seat{1, 1}, Seat{0, 2}};

// What one seat got and made.
struct Played {
  std::vector<Row> events;
  Handlings handlings;

  Trial trial(size_t index) const { return {events[index].body, handlings[index]}; }
};

class Player {
 public:
  Player(const Plan& plan, const state::MirrorJob& job, state::Store& store, const std::stop_token& cancel)
      : plan_(plan),
        job_(job),
        store_(store),
        cancel_(cancel),
        // The events of a turn that was cut short must not look like duplicates when they come again.
        run_variable_(job.attempt == 1 ? job.run : fmt::format("{}.{}", job.run, job.attempt)),
        done_(job.done) {}

  Status play_all(const Lane& lane, const pipeline::Services& services) {
    for (size_t i = 0; i < sides_.size(); ++i) {
      auto side = plan_.sides[i].spec->open({side_names[i], lane, store_, services, lookups_, cancel_});
      if (!side) return within(side_names[i], side.error());
      sides_[i] = std::move(*side);
    }
    log::Throttle throttle;
    throttle.allows();
    for (int64_t number = WEIR_TRY(state::finished_mirror_turns(store_, job_.run)); done_ < *job_.events;
         ++number) {
      const auto turn = WEIR_TRY(state::find_mirror_turn(store_, job_.run, number));
      if (!turn) return fatal("its events are no longer in {}", store_.name());
      WEIR_TRY(play(number, WEIR_TRY(read_events(turn->events))));
      lookups_.trim();
      if (throttle.allows())
        log::info("{}%, {} of {}", done_ * 100 / *job_.events, fmt::group_digits(done_),
                  counted(*job_.events, "event"));
    }
    return {};
  }

  Status close() {
    Status result;
    for (size_t i = 0; i < sides_.size(); ++i) {
      const Status closed = sides_[i] == nullptr ? Status() : sides_[i]->close();
      if (closed) continue;
      log::error("{}: {}", side_names[i], closed.error().message);
      result = within(side_names[i], closed.error());
    }
    return result;
  }

 private:
  Status play(int64_t number, Batch batch) {
    std::array<Played, seats.size()> played;
    for (size_t i = 0; i < (plan_.learn_noise ? 3 : 2); ++i) {
      // With only two replays, the sides take turns to go first.
      const size_t seat = plan_.learn_noise || number % 2 == 0 ? i : 1 - i;
      if (Status status = replay(seat, batch, played.at(seat)); !status)
        return within(side_names.at(seats.at(seat).side), status.error());
    }
    WEIR_TRY(state::finish_mirror_turn(store_, job_.run, number, judge(batch.rows, played),
                                       std::ssize(batch.rows)));
    done_ += std::ssize(batch.rows);
    return {};
  }

  Status replay(size_t seat, Batch& batch, Played& played) {
    if (cancel_.stop_requested()) return fatal("interrupted");
    const auto [side, pass] = seats.at(seat);
    for (const Row& event : batch.rows) {
      const Result<Row> own =
          amended(plan_, event, {run_variable_, side_names.at(side), pass}, batch.arena());
      if (!own) return within(describe(*event.record), own.error());
      played.events.push_back(*own);
    }
    constexpr unsigned attempt_shift = 40;
    const uint64_t count = batch.rows.size();
    const uint64_t sequence =
        (static_cast<uint64_t>(job_.attempt - 1) << attempt_shift) + (done_ * seats.size()) + (seat * count);
    const bool last = std::cmp_equal(done_ + count, *job_.events);
    played.handlings = WEIR_TRY(sides_.at(side)->replay(
        {played.events, pass, static_cast<uint64_t>(done_), sequence, last}, cancel_));
    return {};
  }

  state::MirrorTurn judge(std::span<const Row> events, const std::array<Played, seats.size()>& played) const {
    const auto& [primary, candidate, repeat] = played;
    const SideSpec& old_kind = *plan_.sides[0].spec;
    const SideSpec& new_kind = *plan_.sides[1].spec;
    const bool timed = typeid(old_kind) == typeid(new_kind) && (!plan_.speed || plan_.speed->judge);
    Arena arena;
    Judge judge(plan_.rules, arena);
    state::MirrorTurn turn;
    TurnResult result{.events = events.size()};
    for (size_t i = 0; i < events.size(); ++i) {
      const std::string type = type_of(plan_, events[i]);
      const pipeline::Handling& before = primary.handlings[i];
      const pipeline::Handling& after = candidate.handlings[i];
      ++result.types[type];
      result.effective += before.has_effect() || after.has_effect() ? 1 : 0;
      if (timed && before.seconds && after.seconds)
        result.timings.push_back({type, {*before.seconds, before.failed}, {*after.seconds, after.failed}});
      auto finding =
          judge.judge(type, primary.trial(i),
                      plan_.learn_noise ? std::optional(repeat.trial(i)) : std::nullopt, candidate.trial(i));
      if (!finding) continue;
      finding->event = done_ + i;
      finding->key = key_of(plan_, events[i]);
      finding->type = type;
      result.findings.push_back(std::move(*finding));
      turn.events.append(events[i].record->bytes).push_back('\n');
    }
    judge.finish(result);
    for (const auto& side : sides_) result.late.append_range(side->take_late());
    turn.result = result.encode();
    return turn;
  }

  const Plan& plan_;
  const state::MirrorJob& job_;
  state::Store& store_;
  const std::stop_token cancel_;
  const std::string run_variable_;
  int64_t done_;
  SharedLookups lookups_;
  std::array<std::unique_ptr<Side>, 2> sides_;
};

}  // namespace

Status play_turns(const Plan& plan, const state::MirrorJob& job, const Lane& lane, state::Store& store,
                  const pipeline::Services& services, const std::stop_token& cancel) {
  Player player(plan, job, store, cancel);
  Status played;
  try {
    played = player.play_all(lane, services);
  } catch (const std::exception& error) {
    played = fatal("{}", error.what());
  }
  const Status closed = player.close();
  return played ? closed : played;
}

}  // namespace weir::tools::mirror
