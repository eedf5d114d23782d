#include "tools/load/live_view.hpp"

#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "verdict/recent_metrics.hpp"

namespace weir::tools::load {

using namespace std::chrono_literals;

LiveView::LiveView(std::span<const Point> points, Duration length)
    : points_(points), length_(length), on_terminal_(isatty(STDERR_FILENO) != 0), shown_(points.size()) {}

void LiveView::update(const Tallies& tallies, Duration elapsed) {
  if (elapsed - shown_at_ < (on_terminal_ ? 500ms : 10s) || !log::enabled(log::Level::info)) return;
  std::vector lines{elapsed < length_
                        ? fmt::format("{:.0f} s of {:.0f} s", to_seconds(elapsed), to_seconds(length_))
                        : fmt::format("{:.0f} s, waiting for the last events", to_seconds(elapsed))};
  for (size_t i = 0; i < points_.size(); ++i) lines.push_back(line_for(i, tallies[i], elapsed - shown_at_));
  shown_ = tallies;
  shown_at_ = elapsed;
  if (!on_terminal_) {
    for (const std::string& line : lines) log::info("{}", line);
    return;
  }
  // Lines do not wrap, and the cursor goes back to the first, so a log line writes over the table.
  fmt::print(stderr, "\x1b[J\x1b[?7l{}\n\x1b[?7h\x1b[{}A", join(lines, "\n"), lines.size());
  drawn_ = true;
}

std::string LiveView::line_for(size_t point, const Tally& tally, Duration interval) const {
  const Tally& before = shown_[point];
  metrics::Distribution recent = tally.latency;
  verdict::take_away(recent, before.latency);
  const bool watches = points_[point].role == Point::Role::watch;
  const uint64_t count = watches ? tally.received : tally.sent;
  const uint64_t gained = count - (watches ? before.received : before.sent);
  return fmt::format("{:>11} {:>9.0f}/s  p99 {:>8}  {} errors{}  {}", count,
                     static_cast<double>(gained) / to_seconds(interval),
                     recent.count() == 0 ? "-" : verdict::latency_text(recent.percentile(0.99)), tally.errors,
                     watches ? fmt::format(", {} awaited", tally.lost()) : "",
                     printable(points_[point].title()));
}

void LiveView::erase() {
  if (std::exchange(drawn_, false)) fmt::print(stderr, "\x1b[J");
}

}  // namespace weir::tools::load
