#include "tools/load/probe.hpp"

#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "tools/load/probe_event.hpp"

namespace weir::tools::load {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_candidates = 10'000;
constexpr Duration longest_search = 30s;

/// Looks for the probe at one production address.
class Lookout {
 public:
  Lookout(const Watch& watch, const ProbeMark& mark) : watch_(watch), mark_(mark) {}

  /// A topic is followed from before the probe is sent. Anything else is searched afterwards.
  bool follows() const { return !watch_.production->bounded(); }
  bool has_found() const { return found_; }

  Status start(const Rig& rig) {
    const config::Url& url = watch_.production->url;
    std::error_code ignored;
    const bool is_pattern = url.path.find_first_of("*?[") != std::string::npos;
    if (url.scheme == "file" && !is_pattern && !std::filesystem::exists(url.local_path(), ignored)) return {};
    auto observer = pipeline::Observer::start(watch_.production, rig.services, Lane::production(),
                                              watch_.name, std::bind_front(&Lookout::look, this));
    if (!observer) return is_pattern ? Status() : unreadable(observer.error());
    observer_ = std::move(*observer);
    const Status ready = observer_->await_ready(longest_search, rig.halt.token());
    return ready ? ready : unreadable(ready.error());
  }

  Status finish(const Rig& rig, std::vector<std::string>& notes) {
    if (!follows()) WEIR_TRY(start(rig));
    if (observer_ == nullptr) return {};
    // A job may write to production a little after it has written to the twin.
    const Instant deadline = Clock::system().now() + (follows() ? 1s : longest_search);
    while (!found_ && !observer_->ended() && Clock::system().now() < deadline &&
           sleep_for(5ms, rig.halt.token())) {
    }
    const bool whole = follows() || observer_->ended();
    const Status read = observer_->stop();
    if (found_) {
      return fatal(
          "the probe reached production at {} ({}), so no load was sent; remove that record, and make "
          "the job write test records only to the twin",
          watch_.production->url.shown, place_);
    }
    if (!whole) {
      notes.push_back(fmt::format("{} was searched for the probe for {}, which did not cover all of it",
                                  watch_.name, format_duration(longest_search)));
    }
    return read || !whole ? Status() : unreadable(read.error());
  }

 private:
  void look(const Batch& batch) {
    const auto check = [&](const Row& row) {
      if (found_ || !mark_.is_on(row)) return;
      place_ = row.envelope->key ? "key " + std::string(*row.envelope->key) : describe(*row.record);
      found_ = true;
    };
    for (const Row& row : batch.rows) check(row);
    for (const Refusal& refusal : batch.refusals) check(refusal.row);
  }

  Failure unreadable(const Error& error) const {
    return fatal(
        "cannot make sure that the probe stays out of {}: {}; `check_production: false` does without",
        watch_.name, error.message);
  }

  const Watch& watch_;
  const ProbeMark& mark_;
  std::string place_;
  std::atomic<bool> found_ = false;
  std::unique_ptr<pipeline::Observer> observer_;
};

class Prober {
 public:
  Prober(Rig& rig, std::vector<std::string>& notes) : rig_(rig), notes_(notes), mark_(rig.lane.run()) {}

  Status run() {
    for (size_t send = 0; send < rig_.plan.sends.size(); ++send) WEIR_TRY(choose(send));
    for (const Watch& watch : rig_.plan.watches) {
      if (watch.production == nullptr) {
        notes_.push_back(fmt::format("production at {} was not checked for the probe", watch.name));
      } else if (lookouts_.emplace_back(watch, mark_).follows()) {
        WEIR_TRY(lookouts_.back().start(rig_));
      }
    }
    Status reached;
    for (auto probe = probes_.begin(); reached && probe != probes_.end(); ++probe) reached = send(*probe);
    WEIR_TRY(rig_.halt.check());
    // A leak comes first, as it also explains why a twin saw nothing.
    for (Lookout& lookout : lookouts_) WEIR_TRY(lookout.finish(rig_, notes_));
    return reached;
  }

 private:
  struct Probe {
    size_t send;
    Row event;
  };

  Result<Row> candidate(size_t send, size_t index, Batch& batch) const {
    const Row event = WEIR_TRY(rig_.events[send].make(index, mark_.number(), {}, batch));
    return mark_.put_on(event, rig_.plan.sends[send], rig_.plan, batch.arena());
  }

  // A bit for each watch, of the first 64, at which the event has outputs.
  Result<uint64_t> reach_of(const Row& event) const {
    uint64_t reach = 0;
    for (size_t i = 0; i < rig_.watchers.size(); ++i)
      reach |= WEIR_TRY(rig_.watchers[i]->outputs_of(event)) > 0 ? uint64_t{1} << (i % 64) : 0;
    return reach;
  }

  Status choose(size_t send) {
    std::vector<uint64_t> reaches;
    for (size_t index = 0; index < std::min(rig_.events[send].sample_size(), most_candidates); ++index) {
      Batch scratch;
      reaches.push_back(WEIR_TRY(reach_of(WEIR_TRY(candidate(send, index, scratch)))));
    }
    uint64_t covered = 0;
    const auto gain = [&](uint64_t reach) { return std::popcount(reach & ~covered); };
    for (bool first = true;; first = false) {
      const auto best = std::ranges::max_element(reaches, {}, gain);
      if (!first && gain(*best) == 0) break;
      covered |= *best;
      probes_.push_back({send, WEIR_TRY(candidate(send, best - reaches.begin(), memory_))});
    }
    for (size_t i = 0; i < rig_.watchers.size(); ++i) {
      if (((covered >> (i % 64)) & 1) != 0 || rig_.plan.sends.size() > 1) continue;
      notes_.push_back(
          fmt::format("the probe has no output at {}, so that way was not tried; `probe:` can change that",
                      rig_.plan.watches[i].name));
    }
    return {};
  }

  Status send(const Probe& probe) {
    const Events event = rig_.events[probe.send].only(probe.event);
    const Flight flight{.events = &event, .schedule = Schedule::at_once(1), .first_sequence = mark_.number()};
    for (const auto& watcher : rig_.watchers) watcher->open_books({&flight, 1}, 1h);
    Status status =
        rig_.send_all(*rig_.senders[probe.send], flight, "the probe for " + rig_.plan.sends[probe.send].name);
    if (status) status = await_outputs();
    for (const auto& watcher : rig_.watchers) watcher->close_books();
    return status;
  }

  Status await_outputs() const {
    const Instant deadline = Clock::system().now() + rig_.plan.timeout;
    for (const auto& watcher : rig_.watchers) {
      for (Tally tally = watcher->tally(); tally.expected > 0 && tally.received == 0;
           tally = watcher->tally()) {
        WEIR_TRY(watcher->health());
        const bool waits =
            Clock::system().now() < deadline && std::ranges::none_of(lookouts_, &Lookout::has_found);
        if (!waits || !sleep_for(10ms, rig_.halt.token())) return missed(watcher->watch(), tally);
      }
    }
    return {};
  }

  Failure missed(const Watch& watch, const Tally& tally) const {
    std::string hint =
        "the job must be running and serve test runs (`test_lane: true`, and this state store), `expect` "
        "must be right, and `timeout` longer than any window";
    if (tally.unmatched > 0) {
      hint = fmt::format("{} came that {}", counted(tally.unmatched, "record"),
                         watch.match ? "`match` finds no event for"
                                     : "had no load-test-seq; pass the stamps on, or give `match`");
    }
    if (tally.errors > 0) hint = tally.first_error;
    return fatal("the probe did not reach the twin of {} within {}, so no load was sent; {}", watch.name,
                 format_duration(rig_.plan.timeout), hint);
  }

  Rig& rig_;
  std::vector<std::string>& notes_;
  const ProbeMark mark_;
  Batch memory_;
  std::vector<Probe> probes_;
  std::deque<Lookout> lookouts_;
};

}  // namespace

Status probe(Rig& rig, std::vector<std::string>& notes) { return Prober(rig, notes).run(); }

}  // namespace weir::tools::load
