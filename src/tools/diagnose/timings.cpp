#include "tools/diagnose/timings.hpp"

#include <algorithm>
#include <bit>

namespace weir::tools::diagnose {
namespace {

constexpr uint32_t least_for_a_host = 20;
constexpr uint32_t calls_after_a_lone_one = 8;

uint32_t saturated(uint64_t value) { return std::min<uint64_t>(value, UINT32_MAX); }

}  // namespace

void Timings::Histogram::add(uint32_t us) {
  const unsigned doublings = std::bit_width(us | 4) - 3;
  ++buckets_[(doublings * 4) + (us >> doublings)];
  if (++count_ < UINT16_MAX) return;
  count_ = 0;  // older calls fade
  for (uint16_t& bucket : buckets_) count_ += bucket /= 2;
}

uint32_t Timings::Histogram::quantile(double share) const {
  auto below = static_cast<int64_t>(share * (count_ - 1));
  unsigned bucket = 0;
  while ((below -= buckets_[bucket]) >= 0) ++bucket;
  return bucket < 8 ? bucket : saturated(uint64_t{(bucket % 4) + 5} << ((bucket / 4) - 1));
}

Timings::Timings(const Settings& settings, const Catalog& catalog)
    : catalog_(catalog),
      trusts_all_(settings.has_window()),
      least_samples_(trusts_all_ ? 3 : 10),
      min_delay_us_(saturated(settings.min_delay / std::chrono::microseconds(1))) {}

Timings::Operation& Timings::operation(Measure measure, SiteId site) {
  auto& operations = operations_[std::to_underlying(measure)];
  const SiteId id = catalog_[site].operation;
  if (id >= operations.size()) operations.resize(id + 1);
  if (operations[id] == nullptr) operations[id] = std::make_unique<Operation>();
  return *operations[id];
}

Usual Timings::usual_of(const Histogram& histogram) const {
  const uint64_t median = histogram.quantile(0.5);
  const uint64_t limit = std::max(uint64_t{histogram.quantile(0.99)} * 3 / 2, (median * 2) + min_delay_us_);
  return {saturated(median), saturated(limit), histogram.count()};
}

// A host that has been slow from the start must not set the limit, so the middle host's counts too.
void Timings::refresh(Operation& operation) const {
  operation.learned_since = 0;
  operation.usual = usual_of(operation.pooled);
  if (trusts_all_ || operation.hosts.size() < 2) return;
  std::vector<Usual> hosts;
  for (const auto& [site, host] : operation.hosts) {
    if (host.histogram.count() >= least_for_a_host) hosts.push_back(usual_of(host.histogram));
  }
  if (hosts.size() < 2) return;
  std::ranges::sort(hosts, {}, &Usual::limit_us);
  const Usual& middle = hosts[(hosts.size() - 1) / 2];
  if (uint64_t{middle.limit_us} * 2 < operation.usual.limit_us) operation.usual = middle;
}

std::optional<Usual> Timings::usual(Measure measure, SiteId site) {
  Operation& known = operation(measure, site);
  if (known.pooled.count() < least_samples_) {
    // The network is much the same for every operation.
    if (measure != Measure::transit || any_transit_.count() < 100) return std::nullopt;
    return usual_of(any_transit_);
  }
  if (known.learned_since > known.pooled.count() / 8) refresh(known);
  known.usual.left_out = known.left_out;
  return known.usual;
}

bool Timings::was_just_slow(Measure measure, SiteId site) {
  return operation(measure, site).hosts[site].calls_to_wait == calls_after_a_lone_one;
}

void Timings::learn(Measure measure, SiteId site, uint32_t us, bool near_window) {
  Operation& known = operation(measure, site);
  if (!near_window) {
    ++known.far_from_window;
  } else if (known.far_from_window >= least_samples_ && us / 2 > usual(measure, site)->limit_us) {
    ++known.left_out;
    return;
  }
  OnHost& host = known.hosts[site];
  const auto add = [&](uint32_t value) {
    known.pooled.add(value);
    host.histogram.add(value);
    ++known.learned_since;
    if (measure == Measure::transit) any_transit_.add(value);
  };
  if (!trusts_all_ && known.pooled.count() >= least_samples_ && us > usual(measure, site)->limit_us) {
    host.doubtful_us = host.calls_to_wait == 0 ? us : 0;
    host.calls_to_wait = calls_after_a_lone_one;
    return;
  }
  add(us);
  if (host.calls_to_wait == 0) return;
  --host.calls_to_wait;
  if (host.calls_to_wait == 0 && host.doubtful_us != 0) add(host.doubtful_us);
}

}  // namespace weir::tools::diagnose
