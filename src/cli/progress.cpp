#include "cli/progress.hpp"

#include <unistd.h>

#include "pipeline/summary.hpp"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view clear_line = "\r\x1b[K";

std::string bar(double share) {
  constexpr int width = 24;
  std::string cells;
  for (int i = 0; i < width; ++i) cells += i < share * width ? "█" : "░";
  return cells + ' ';
}

}  // namespace

Progress::Progress(const metrics::Registry& metrics)
    : metrics_(metrics),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      started_(Clock::system().now()),
      next_(started_ + (on_terminal_ ? 1s : 10s)) {}

Progress::~Progress() {
  if (drawn_) fmt::print(stderr, "{}", clear_line);
}

void Progress::update(const pipeline::Workflow& workflow) {
  const Instant now = Clock::system().now();
  if (now < next_ || !log::enabled(log::Level::info)) return;
  next_ = now + (on_terminal_ ? 100ms : 10s);

  uint64_t records = 0;
  std::optional<double> slowest;
  bool any = false;
  for (const auto& [definition, running, result] : workflow.members()) {
    if (result || !definition->source.spec->bounded()) continue;
    any = true;
    records += pipeline::Summary::of(*definition, metrics_.snapshot()).received;
    if (const auto share = running->progress()) slowest = std::min(*share, slowest.value_or(1));
  }
  if (!any) return;

  const double seconds = to_seconds(now - started_);
  std::string line =
      fmt::format("{}, {}/s", counted(records, "record"),
                  fmt::group_digits(static_cast<uint64_t>(static_cast<double>(records) / seconds)));
  if (slowest && *slowest > 0) {
    const std::chrono::seconds left(static_cast<int64_t>(std::min(1e8, seconds * (1 - *slowest) / *slowest)));
    line = fmt::format("{}{:.0f}%, {}, {} left", on_terminal_ ? bar(*slowest) : "", *slowest * 100, line,
                       format_duration(left));
  }
  if (on_terminal_) {
    fmt::print(stderr, "{}{}", clear_line, line);
    drawn_ = true;
  } else {
    log::info("{}", line);
  }
}

}  // namespace weir::cli
