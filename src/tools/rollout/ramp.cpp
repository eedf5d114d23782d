#include "tools/rollout/ramp.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "flags/changes.hpp"
#include "state/runs.hpp"
#include "tools/rollout/judge.hpp"

namespace weir::tools::rollout {
namespace {

using namespace std::chrono_literals;
using verdict::Verdict;

constexpr Duration period = 500ms;
constexpr Duration longest_blindness = 15s;
constexpr Duration warm_up = 30s;  // before latency and cost count, unless the stage is shorter
constexpr Duration rollback_patience = 1min;

Instant now() { return Clock::system().now(); }

class Ramp {
 public:
  Ramp(const Plan& plan, flags::Storage& storage, state::Store& store, Pause pause)
      : plan_(plan),
        storage_(storage),
        store_(store),
        pause_(pause),
        old_meter_(Meter::of(plan.old_side, plan.flag, store)),
        new_meter_(Meter::of(plan.new_side, plan.flag, store)),
        report_{.kind = "ramp", .name = plan.flag, .run = state::new_run_id(plan.flag)} {}

  Result<verdict::Report> run() {
    WEIR_TRY(await_meters());
    const auto guards = WEIR_TRY(verdict::Guards::open(plan_.guards, store_));
    base_ = latest_ =
        WEIR_TRY(storage_.change(plan_.flag, [&](const auto& history) { return base_of(history); }));
    guards->start([this](std::string reason) {
      const std::scoped_lock lock(mutex_);
      breach_ = std::move(reason);
    });
    const bool passed = std::ranges::all_of(plan_.stages, [&](const Stage& stage) {
      if (const Status ran = run_stage(stage); !ran) report_.abort_reason = ran.error().message;
      return report_.verdict() == Verdict::pass;
    });
    const bool rolled_back = !passed && WEIR_TRY(roll_back());
    report_.summary =
        fmt::format("{} is {} in {}", plan_.flag, where_it_stands(passed, rolled_back), storage_.name());
    report_.figures.add("flag", plan_.flag).add_json("rolled_back", rolled_back ? "true" : "false");
    report_.figures.add("stages", stages_);
    return std::move(report_);
  }

 private:
  // A pipeline that has just started is in its process's next snapshot.
  Status await_meters() {
    for (const Instant deadline = now() + longest_blindness;;) {
      const Status read = read_meters();
      if (read) return {};
      if (now() >= deadline || pause_(period)) return within("the ramp cannot be measured", read.error());
    }
  }

  Status read_meters() {
    old_one_ = WEIR_TRY(old_meter_->read({}));
    new_one_ = WEIR_TRY(new_meter_->read({}));
    return {};
  }

  // The flag as it stands, if it is fit for the plan, or a new one.
  Result<flags::Revision> base_of(const flags::History& history) const {
    const std::string& variant = plan_.new_side.variant;
    if (history.empty()) {
      const flags::Change first{.default_variant = plan_.old_side.variant, .variant = variant};
      return flags::Revision{.reason = "made for a ramp", .definition = WEIR_TRY(first.apply_to({}))};
    }
    const auto percent = flags::percent_of(history.back().definition, variant, plan_.old_side.variant);
    if (!percent) return within(fmt::format("flag \"{}\"", plan_.flag), percent.error());
    if (*percent <= plan_.stages.front().percent) return history.back();
    return config_error("{} gives {} to {}% already; remove the stages below that", plan_.flag, variant,
                        *percent);
  }

  Status check_unchanged(const flags::History& history) const {
    if (std::ssize(history) == latest_.version) return {};
    return fatal("someone else has changed the flag ({})",
                 history.empty() ? "it is gone" : history.back().reason);
  }

  Status raise(const Stage& stage) {
    const flags::Change change{.variant = plan_.new_side.variant, .percent = stage.percent};
    latest_ =
        WEIR_TRY(storage_.change(plan_.flag, [&](const flags::History& history) -> Result<flags::Revision> {
          WEIR_TRY(check_unchanged(history));
          return flags::Revision{.previous = base_.version,
                                 .reason = fmt::format("ramp {} to {}%", report_.run, stage.percent),
                                 .definition = WEIR_TRY(change.apply_to(latest_.definition))};
        }));
    log::info("{}: {}% get {}, for {}", plan_.flag, stage.percent, plan_.new_side.variant,
              format_duration(stage.length));
    old_meter_->restart();
    new_meter_->restart();
    new_one_ = {};
    return {};
  }

  Status run_stage(const Stage& stage) {
    WEIR_TRY(raise(stage));
    std::vector<verdict::Check> checks;
    const Status watched = watch(stage, checks);
    report_.checks.append_range(checks);
    verdict::Figures& figures = stages_.emplace_back();
    figures.add("percent", stage.percent)
        .add("verdict", name_of(watched ? verdict_of(checks) : Verdict::aborted));
    figures.add("old", figures_of(baseline_)).add("new", figures_of(new_one_));
    return watched;
  }

  // Leaves the stage's last judgement in `checks`.
  Status watch(const Stage& stage, std::vector<verdict::Check>& checks) {
    const std::string subject = fmt::format("{}%", stage.percent);
    const Instant started = now();
    for (Instant last_read = started; !pause_(period);) {
      const Result<flags::History> history = storage_.history(plan_.flag);
      if (history) WEIR_TRY(check_unchanged(*history));
      const Status read = history ? read_meters() : Failure(history.error());
      if (read) last_read = now();
      // Near 100% the old variant has too few records, and is as it was last seen.
      if (old_one_.records >= plan_.limits.records || stages_.empty()) baseline_ = old_one_;
      const Duration elapsed = last_read - started;
      checks = judge(plan_, subject, baseline_, new_one_, elapsed >= std::min(stage.length, warm_up));
      if (const auto reason = breach()) checks.push_back({subject, "guard", Verdict::fail, {*reason}});
      const Verdict verdict = verdict_of(checks);
      if (verdict == Verdict::fail ||
          elapsed >= stage.length + (verdict == Verdict::pass ? 0s : plan_.patience))
        return {};
      if (!read && now() - last_read >= longest_blindness)
        return fatal("blind for {}: {}", format_duration(longest_blindness), read.error().message);
    }
    return fatal("interrupted");
  }

  std::optional<std::string> breach() {
    const std::scoped_lock lock(mutex_);
    return breach_;
  }

  // False if the flag is someone else's by now.
  Result<bool> roll_back() {
    bool own = false;
    const auto restore = [&](const flags::History& history) -> Result<flags::Revision> {
      if (history.empty()) return fatal("it is gone");
      own = check_unchanged(history).has_value();
      return own ? flags::restore(history, base_.version, cause()) : history.back();
    };
    for (const Instant deadline = now() + rollback_patience;;) {
      const Result<flags::Revision> restored = storage_.change(plan_.flag, restore);
      if (restored) return own;
      if (restored.error().kind == ErrorKind::unavailable && now() < deadline && !pause_(period)) continue;
      return fatal("{}, and {} could NOT be rolled back: {}; run `weir flag rollback`", cause(), plan_.flag,
                   restored.error().message);
    }
  }

  std::string cause() const {
    const auto worst = std::ranges::max_element(report_.checks, {}, &verdict::Check::verdict);
    return fmt::format("ramp {}: {}", report_.run,
                       report_.abort_reason.empty()
                           ? fmt::format("at {}, {}: {}", worst->subject, worst->name, worst->details.front())
                           : report_.abort_reason);
  }

  std::string where_it_stands(bool passed, bool rolled_back) const {
    if (passed) return fmt::format("at {}%", plan_.stages.back().percent);
    return rolled_back ? fmt::format("rolled back to version {}", base_.version) : "left as it was changed";
  }

  const Plan& plan_;
  flags::Storage& storage_;
  state::Store& store_;
  const Pause pause_;
  const std::unique_ptr<Meter> old_meter_;
  const std::unique_ptr<Meter> new_meter_;
  verdict::Report report_;
  std::vector<verdict::Figures> stages_;
  flags::Revision base_;
  flags::Revision latest_;
  Showing old_one_;
  Showing new_one_;
  Showing baseline_;
  std::mutex mutex_;  // for `breach_`, which the guards' threads set
  std::optional<std::string> breach_;
};

}  // namespace

Result<verdict::Report> ramp(const Plan& plan, flags::Storage& storage, state::Store& store, Pause pause) {
  return Ramp(plan, storage, store, pause).run();
}

}  // namespace weir::tools::rollout
