#include "tools/load/findings.hpp"

#include <array>

#include "base/text.hpp"

namespace weir::tools::load {
namespace {

using verdict::Check;
using verdict::Figures;
using verdict::Verdict;
using Role = Point::Role;

// A few stragglers are a matter for the latency thresholds, not for the rate.
Check judge_rate(const Point& point, const Tally& tally) {
  const uint64_t tried = tally.sent + tally.errors;
  const bool kept = tried == tally.planned && tally.overdue * 100 <= tally.planned;
  const std::string found =
      fmt::format("{} of {} planned, at {:.0f} a second", tried, tally.planned, tally.per_second(tried));
  if (kept) return {point.title(), "rate", Verdict::pass, {found}};
  return {point.title(), "rate", Verdict::fail, {"fell short: " + found}};
}

std::vector<Check> judge_point(const Point& point, const Tally& tally) {
  verdict::Measurements measured{.latency = tally.latency, .total = tally.planned, .errors = tally.errors};
  std::vector<Check> checks;
  if (point.role == Role::watch) {
    measured.total = tally.expected;
    measured.lost = tally.lost();
    measured.duplicated = tally.duplicated;
  } else {
    checks.push_back(judge_rate(point, tally));
  }
  for (Check& check : point.thresholds.judge(point.title(), measured)) {
    if (check.name == "errors" && tally.errors > 0)
      check.details.push_back("the first: " + tally.first_error);
    checks.push_back(std::move(check));
  }
  return checks;
}

Figures figures_of_traffic(const Tally& tally, std::string_view latency_name) {
  Figures figures;
  figures.add("planned", tally.planned).add("sent", tally.sent).add("errors", tally.errors);
  figures.add("retries", tally.retries).add("bytes", tally.bytes).add("seconds", to_seconds(tally.elapsed));
  return figures.add("rate", tally.per_second(tally.sent))
      .add(latency_name, verdict::latency_figures(tally.latency));
}

Figures figures_of_watch(const Tally& tally, uint64_t sent) {
  Figures figures;
  figures.add("expected", tally.expected).add("received", tally.received).add("lost", tally.lost());
  figures.add("duplicated", tally.duplicated).add("superseded", tally.superseded).add("errors", tally.errors);
  figures.add("unmatched", tally.unmatched).add("clock_skew", tally.skewed).add("outputs", tally.outputs);
  figures.add("outputs_per_input", static_cast<double>(tally.outputs) / static_cast<double>(sent));
  figures.add("throughput", tally.per_second(tally.outputs));
  if (tally.resolution > Duration::zero()) figures.add("resolution_ms", to_milliseconds(tally.resolution));
  return figures.add("latency_ms", verdict::latency_figures(tally.latency));
}

Tally all_sends(std::span<const Point> points, const Tallies& tallies) {
  Tally sum;
  for (size_t i = 0; i < points.size() && points[i].role == Role::send; ++i) sum.merge(tallies[i]);
  return sum;
}

std::string latency_line(const Tally& tally) {
  if (tally.latency.count() == 0) return "";
  std::vector<std::string> parts;
  parts.reserve(verdict::percentiles.size());
  for (const auto& [name, share] : verdict::percentiles)
    parts.push_back(fmt::format("{} {}", name, verdict::latency_text(tally.latency.percentile(share))));
  const std::string polling = tally.resolution > Duration::zero()
                                  ? "; polling adds up to " + verdict::latency_text(tally.resolution)
                                  : "";
  return fmt::format("  {}{}\n", join(parts, ", "), polling);
}

std::string if_any(uint64_t count, std::string_view what) {
  return count == 0 ? "" : fmt::format(", {} {}", count, what);
}

std::string count_lines(const Point& point, const Tally& tally, uint64_t sent) {
  if (point.role != Role::watch) {
    return fmt::format("  {} of {} planned in {:.1f} s, {:.0f} a second; {}{}{}\n", tally.sent, tally.planned,
                       to_seconds(tally.elapsed), tally.per_second(tally.sent),
                       counted(tally.errors, "error"), if_any(tally.retries, "retried"),
                       if_any(tally.misses, "not found"));
  }
  return fmt::format(
      "  {} of {} received, {} lost, {} duplicated{}{}{}; {}\n  {}, {:.0f} a second, {:.3g} for each event\n",
      tally.received, tally.expected, tally.lost(), tally.duplicated, if_any(tally.superseded, "superseded"),
      if_any(tally.unmatched, "of no event"), if_any(tally.skewed, "before their time (clock skew)"),
      counted(tally.errors, "error"), counted(tally.outputs, "output"), tally.per_second(tally.outputs),
      static_cast<double>(tally.outputs) / static_cast<double>(std::max<uint64_t>(sent, 1)));
}

}  // namespace

std::string Point::title() const {
  constexpr std::array roles{"send", "read", "watch"};
  return fmt::format("{} {}", roles.at(static_cast<size_t>(role)), name);
}

std::vector<Point> points_of(const Plan& plan) {
  std::vector<Point> points;
  const auto add = [&](Role role, const auto& entry) {
    points.push_back({role, entry.name, entry.thresholds.falling_back_on(plan.thresholds)});
  };
  for (const Send& send : plan.sends) add(Role::send, send);
  for (const Read& read : plan.reads) add(Role::read, read);
  for (const Watch& watch : plan.watches) add(Role::watch, watch);
  return points;
}

std::vector<Check> judge(std::span<const Point> points, const Tallies& tallies) {
  std::vector<Check> checks;
  for (size_t i = 0; i < points.size(); ++i) checks.append_range(judge_point(points[i], tallies[i]));
  return checks;
}

void add_figures(std::span<const Point> points, const Tallies& tallies, Figures& figures) {
  const Tally sent = all_sends(points, tallies);
  std::array<std::vector<Figures>, 3> lists;
  for (size_t i = 0; i < points.size(); ++i) {
    const Point& point = points[i];
    Figures& entry = lists.at(static_cast<size_t>(point.role)).emplace_back();
    entry.add("name", point.name);
    entry.append(point.role == Role::watch ? figures_of_watch(tallies[i], sent.sent)
                                           : figures_of_traffic(tallies[i], "latency_ms"));
    if (point.role == Role::read) entry.add("misses", tallies[i].misses);
    if (!tallies[i].first_error.empty()) entry.add("first_error", tallies[i].first_error);
  }
  figures.append(figures_of_traffic(sent, "send_latency_ms"));
  figures.add("send", lists[0]).add("reads", lists[1]).add("watch", lists[2]);
}

std::string summarise(std::span<const Point> points, const Tallies& tallies) {
  const uint64_t sent = all_sends(points, tallies).sent;
  std::string text;
  for (size_t i = 0; i < points.size(); ++i) {
    if (tallies[i].elapsed <= Duration::zero()) continue;  // it never started
    text += printable(points[i].title()) + "\n" + count_lines(points[i], tallies[i], sent) +
            latency_line(tallies[i]);
  }
  return text;
}

}  // namespace weir::tools::load
