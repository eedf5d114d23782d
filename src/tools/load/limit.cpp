#include "tools/load/limit.hpp"

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "base/text.hpp"

namespace weir::tools::load {
namespace {

constexpr double precision = 0.1;
constexpr double deepest_fall = 64;

// The first on the events' way: those after it only pass its trouble on.
const verdict::Check* first_failure(const Round& round) {
  const auto found = std::ranges::find_if(
      round.checks, [](const auto& check) { return check.verdict != verdict::Verdict::pass; });
  return found == round.checks.end() ? nullptr : &*found;
}

std::string line_for(const Round& round) {
  const verdict::Check* failure = first_failure(round);
  const std::string outcome = failure == nullptr ? "held"
                                                 : fmt::format("{} gave way: {}: {}", failure->subject,
                                                               failure->name, failure->details.at(0));
  return printable(fmt::format("{:.6g} a second: {}", round.rate, round.finished ? outcome : "aborted"));
}

}  // namespace

LimitFinder::LimitFinder(double first_rate, std::optional<double> up_to)
    : first_rate_(std::min(first_rate, up_to.value_or(first_rate))), up_to_(up_to.value_or(INFINITY)) {}

std::optional<double> LimitFinder::next_rate() const {
  if (rounds_.empty()) return first_rate_;
  if (!rounds_.back().finished) return std::nullopt;
  const double low = held_ ? rounds_[*held_].rate : 0;
  if (!gave_way_) return low < up_to_ ? std::optional(std::min(2 * low, up_to_)) : std::nullopt;
  const double high = rounds_[*gave_way_].rate;
  const bool over = held_ ? high - low <= precision * low : high <= first_rate_ / deepest_fall;
  return over ? std::nullopt : std::optional((low + high) / 2);
}

void LimitFinder::add(Round round) {
  log::info("{}", line_for(round));
  if (round.finished) (round.held() ? held_ : gave_way_) = rounds_.size();
  rounds_.push_back(std::move(round));
}

const Round& LimitFinder::outcome() const {
  return held_ && rounds_.back().finished ? rounds_[*held_] : rounds_.back();
}

void LimitFinder::describe(verdict::Report& report) const {
  std::vector<verdict::Figures> rounds;
  report.summary += "rates tried\n";
  for (const Round& round : rounds_) {
    rounds.emplace_back().add("rate", round.rate).add_json("held", round.held() ? "true" : "false");
    report.summary += "  " + line_for(round) + "\n";
  }
  verdict::Figures limit;
  limit.add("rate", held_ ? rounds_[*held_].rate : NAN).add("rounds", rounds);
  report.summary += held_ ? fmt::format("the highest rate that held is {:.6g} a second", rounds_[*held_].rate)
                          : "no rate held";
  if (const verdict::Check* failure = gave_way_ ? first_failure(rounds_[*gave_way_]) : nullptr) {
    const Round& round = rounds_[gave_way_.value_or(0)];
    verdict::Figures gave_way;
    gave_way.add("rate", round.rate).add("stage", failure->subject).add("threshold", failure->name);
    report.summary += fmt::format("; at {:.6g}, {} gave way", round.rate, printable(failure->subject));
    if (const std::string component = slowest_of(round.components); !component.empty()) {
      gave_way.add("component", component);
      report.summary += ", and events waited longest at " + printable(component);
    }
    limit.add("gave_way", gave_way);
  }
  report.summary += '\n';
  report.figures.add("limit", limit);
}

}  // namespace weir::tools::load
