#include "tools/load/tally.hpp"

#include <algorithm>
#include <array>

#include "state/snapshot_json.hpp"

namespace weir::tools::load {
namespace {

constexpr std::array counts{&Tally::planned,    &Tally::sent,    &Tally::overdue,   &Tally::retries,
                            &Tally::misses,     &Tally::bytes,   &Tally::expected,  &Tally::received,
                            &Tally::duplicated, &Tally::outputs, &Tally::unmatched, &Tally::superseded,
                            &Tally::skewed,     &Tally::errors};
constexpr std::array durations{&Tally::elapsed, &Tally::resolution};
constexpr size_t samples_each = counts.size() + durations.size() + 1;

}  // namespace

void Tally::add_errors(uint64_t count, std::string_view reason) {
  errors += count;
  if (first_error.empty()) first_error = reason;
}

void Tally::merge(const Tally& other) {
  for (const auto count : counts) this->*count += other.*count;
  add_errors(0, other.first_error);
  latency.merge(other.latency);
  for (const auto duration : durations) this->*duration = std::max(this->*duration, other.*duration);
}

// They travel as a metric snapshot, which can hold a whole histogram.
std::string tallies_to_json(const Tallies& tallies) {
  metrics::Snapshot samples;
  for (const Tally& tally : tallies) {
    for (const auto count : counts) samples.push_back({.name = "count", .value = tally.*count});
    for (const auto duration : durations)
      samples.push_back({.name = "duration", .value = int64_t{(tally.*duration).count()}});
    samples.push_back({.name = "latency", .labels = {{"error", tally.first_error}}, .value = tally.latency});
  }
  return state::snapshot_to_json(samples);
}

Status merge_tallies(Tallies& into, std::string_view json) {
  metrics::Snapshot samples = WEIR_TRY(state::snapshot_from_json(json));
  if (samples.size() != into.size() * samples_each) return fatal("another generator ran a different plan");
  auto sample = samples.begin();
  for (Tally& tally : into) {
    Tally other;
    for (const auto count : counts) other.*count = std::get<uint64_t>(sample++->value);
    for (const auto duration : durations) other.*duration = Duration(std::get<int64_t>(sample++->value));
    other.first_error = sample->labels["error"];
    other.latency = std::get<metrics::Distribution>(sample++->value);
    tally.merge(other);
  }
  return {};
}

}  // namespace weir::tools::load
