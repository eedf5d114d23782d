#include "verdict/speed.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "verdict/statistics.hpp"

namespace weir::verdict {
namespace {

constexpr size_t most_types = 100;
constexpr uint64_t fewest_blocks = 5;
constexpr uint64_t fewest_events = 50;
// A histogram counts microseconds, and a mapping takes less than one, so it is given times this much longer.
constexpr double magnification = 1000;

struct Measure {
  std::string_view name;
  double share;           ///< The percentile, or 0 for the mean, whose inverse is the throughput.
  size_t smallest_block;  ///< Turns are joined until they have this many events.
};

constexpr std::array measures{Measure{"median", 0.5, 1}, Measure{"p99", 0.99, 100},
                              Measure{"throughput", 0, 1}};

double value_of(const Measure& measure, std::vector<double>& times) {
  const auto count = static_cast<double>(times.size());
  if (measure.share == 0) return std::reduce(times.begin(), times.end()) / count;
  const auto place = times.begin() + static_cast<ptrdiff_t>(std::ceil(measure.share * count)) - 1;
  std::ranges::nth_element(times, place);
  return *place;
}

double value_of(const Measure& measure, const metrics::Distribution& times) {
  return (measure.share == 0 ? times.sum_seconds / static_cast<double>(times.count())
                             : to_seconds(times.percentile(measure.share))) /
         magnification;
}

std::string time_text(double seconds) {
  if (seconds >= 1e-3)
    return latency_text(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds)));
  return fmt::format("{:.{}f} us", seconds * 1e6, seconds < 1e-5 ? 2 : 0);
}

double percent_change(double ratio) { return (ratio - 1) * 100; }

struct Judgement {
  std::string_view name;
  Verdict verdict = Verdict::inconclusive;
  std::string text;
  Figures figures;
};

}  // namespace

class SpeedComparison::Series {
 public:
  void add(std::array<Timing, 2> timings) {
    ++events_;
    for (size_t side = 0; side < timings.size(); ++side) {
      const double seconds = std::clamp(timings[side].seconds, 1e-9, 1e5);
      times_[side].record(Duration(std::llround(seconds * magnification * 1e9)));
      for (auto& block : blocks_) block[side].push_back(seconds);
      failures_[side] += timings[side].failed ? 1 : 0;
      failures_alone_[side] += timings[side].failed && !timings[1 - side].failed ? 1 : 0;
    }
  }

  void end_turn() {
    for (size_t i = 0; i < measures.size(); ++i) {
      auto& [old_times, new_times] = blocks_[i];
      if (old_times.size() < measures[i].smallest_block) continue;
      ratios_[i].add(value_of(measures[i], old_times), value_of(measures[i], new_times));
      old_times.clear();
      new_times.clear();
    }
  }

  uint64_t events() const { return events_; }

  std::vector<Judgement> judge(const SpeedLimits& limits) const {
    std::vector<Judgement> all;
    all.reserve(measures.size() + 1);
    for (size_t i = 0; i < measures.size(); ++i) all.push_back(judge_time(measures[i], ratios_[i], limits));
    all.push_back(judge_errors(limits.confidence.amount / 100));
    return all;
  }

  /// How many events took how long on each side, in buckets of a quarter of a doubling.
  std::vector<Figures> distribution() const {
    constexpr double buckets_a_doubling = 4;
    std::map<double, std::array<uint64_t, 2>> buckets;
    for (size_t side = 0; side < times_.size(); ++side) {
      for (const auto& [bound, count] : times_[side].distribution().counts)
        buckets[std::ceil(std::log2(std::max<int64_t>(bound, 1)) * buckets_a_doubling)][side] += count;
    }
    std::vector<Figures> list;
    for (const auto& [number, counts] : buckets) {
      Figures& bucket = list.emplace_back();
      bucket.add("up_to_us", std::exp2(number / buckets_a_doubling) / magnification);
      bucket.add("primary", counts[0]).add("candidate", counts[1]);
    }
    return list;
  }

 private:
  Judgement judge_time(const Measure& measure, const PairedRatio& ratio, const SpeedLimits& limits) const {
    const double before = value_of(measure, times_[0].distribution());
    const double after = value_of(measure, times_[1].distribution());
    const bool is_rate = measure.share == 0;
    Judgement result{measure.name};
    if (is_rate) {
      result.figures.add("primary_per_second", 1 / before).add("candidate_per_second", 1 / after);
      result.text = fmt::format("{:.0f}/s to {:.0f}/s", 1 / before, 1 / after);
    } else {
      result.figures.add("primary_us", before * 1e6).add("candidate_us", after * 1e6);
      result.text = fmt::format("{} to {}", time_text(before), time_text(after));
    }
    if (ratio.pairs() < fewest_blocks || events_ < fewest_events) {
      result.text += ", too few samples";
      return result;
    }
    const Interval slowing = ratio.interval(limits.confidence.amount / 100);
    const Interval shown =
        is_rate ? Interval{1 / slowing.estimate, 1 / slowing.high, 1 / slowing.low} : slowing;
    result.figures.add("change_percent", percent_change(shown.estimate))
        .add("low_percent", percent_change(shown.low))
        .add("high_percent", percent_change(shown.high));
    result.text +=
        fmt::format(" overall; turn by turn {:+.1f}% ({:+.1f}% to {:+.1f}%)", percent_change(shown.estimate),
                    percent_change(shown.low), percent_change(shown.high));
    const double limit = 1 + std::max(limits.slowdown.amount / 100, to_seconds(limits.smallest) / before);
    if (slowing.low >= 1 + (limits.slowdown.amount / 100) && slowing.low < limit)
      result.text += fmt::format(", by under {} an event", format_duration(limits.smallest));
    result.verdict = slowing.low >= limit   ? Verdict::fail
                     : slowing.high < limit ? Verdict::pass
                                            : Verdict::inconclusive;
    return result;
  }

  Judgement judge_errors(double confidence) const {
    Judgement result{"error_rate"};
    std::vector<std::string> texts;
    for (size_t side = 0; side < failures_.size(); ++side) {
      const auto [share, low, high] = share_interval(failures_[side], events_, confidence);
      result.figures.add(side == 0 ? "primary" : "candidate", Figures()
                                                                  .add("percent", share * 100)
                                                                  .add("low_percent", low * 100)
                                                                  .add("high_percent", high * 100));
      texts.push_back(fmt::format("{:.3g}% ({:.2g}% to {:.3g}%)", share * 100, low * 100, high * 100));
    }
    result.text = join(texts, " to ");
    if (outnumbers(failures_alone_[1], failures_alone_[0], confidence)) {
      result.verdict = Verdict::fail;
    } else if (events_ >= fewest_events && failures_[1] <= failures_[0]) {
      result.verdict = Verdict::pass;
    }
    return result;
  }

  uint64_t events_ = 0;
  std::array<metrics::Histogram, 2> times_;
  std::array<uint64_t, 2> failures_{};
  std::array<uint64_t, 2> failures_alone_{};
  std::array<std::array<std::vector<double>, 2>, measures.size()> blocks_;
  std::array<PairedRatio, measures.size()> ratios_;
};

void SpeedLimits::declare(config::Options& options) {
  options.add("judge", judge, "Whether speed is compared at all.");
  options.add("slowdown", slowdown, "How much slower counts as slower. The default is `10%`.");
  options.add("confidence", confidence, "That of every interval. The default is `99.9%`.");
  options.add("smallest", smallest, "A slowdown by less than this for each event never counts.");
}

Status SpeedLimits::check() const {
  if (!slowdown.is_percentage) return config_error("slowdown must be a percentage, such as 10%");
  if (!confidence.is_percentage || confidence.amount < 50 || confidence.amount >= 100)
    return config_error("confidence must be a percentage from 50% to below 100%, such as 99.9%");
  return {};
}

SpeedComparison::SpeedComparison() : all_(std::make_unique<Series>()) {}
SpeedComparison::~SpeedComparison() = default;

void SpeedComparison::add(std::string_view type, Timing old_version, Timing new_version) {
  auto series = types_.find(type);
  if (series == types_.end())
    series = types_.try_emplace(std::string(types_.size() < most_types ? type : "(others)")).first;
  if (series->second == nullptr) series->second = std::make_unique<Series>();
  series->second->add({old_version, new_version});
  all_->add({old_version, new_version});
}

void SpeedComparison::end_turn() {
  all_->end_turn();
  for (const auto& [type, series] : types_) series->end_turn();
}

void SpeedComparison::add_to(Report& report, const SpeedLimits& limits, bool required) const {
  std::vector<Figures> list;
  const auto add_series = [&](std::string_view type, const Series& series) {
    Figures& entry = list.emplace_back();
    entry.add("type", type).add("events", series.events()).add("distribution", series.distribution());
    report.summary += fmt::format("speed of {} ({}):\n", printable(type), counted(series.events(), "event"));
    for (Judgement& judgement : series.judge(limits)) {
      entry.add(judgement.name, judgement.figures.add("verdict", name_of(judgement.verdict)));
      report.summary +=
          fmt::format("  {:11} {:13}{}\n", judgement.name, name_of(judgement.verdict), judgement.text);
      if (judgement.verdict == Verdict::fail || (required && &series == all_.get()))
        report.checks.push_back(
            {"speed", fmt::format("{} of {}", judgement.name, type), judgement.verdict, {judgement.text}});
    }
  };
  if (all_->events() > 0) {
    add_series("all events", *all_);
  } else if (required) {
    report.checks.push_back(
        {"speed", "timed", Verdict::inconclusive, {"no event was timed alike on both sides"}});
  }
  for (const auto& [type, series] : types_) {
    if (types_.size() > 1 && !type.empty()) add_series(type, *series);
  }
  report.figures.add("speed", list);
}

}  // namespace weir::verdict
