#include "metrics/registry.hpp"

#include <algorithm>
#include <tuple>

namespace weir::metrics {

void merge(Snapshot& into, const Snapshot& other) {
  const auto identity = [](const Sample& sample) { return std::tie(sample.name, sample.labels); };
  for (const Sample& sample : other) {
    const auto place = std::ranges::lower_bound(into, identity(sample), {}, identity);
    if (place == into.end() || identity(*place) != identity(sample)) {
      into.insert(place, sample);
      continue;
    }
    std::visit(
        []<class A, class B>(A& sum, const B& more) {
          if constexpr (std::is_same_v<A, Distribution> && std::is_same_v<A, B>) {
            sum.merge(more);
          } else if constexpr (std::is_same_v<A, B>) {
            sum += more;
          }
        },
        place->value, sample.value);
  }
}

uint64_t total(const Snapshot& snapshot, std::string_view name, const Labels& labels) {
  uint64_t sum = 0;
  for (const Sample& sample : snapshot) {
    const auto* count = std::get_if<uint64_t>(&sample.value);
    if (count != nullptr && sample.name == name && std::ranges::includes(sample.labels, labels))
      sum += *count;
  }
  return sum;
}

void Registry::forget(const Labels& labels) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_,
                [&](const auto& entry) { return std::ranges::includes(entry.first.second, labels); });
}

Snapshot Registry::snapshot() const {
  const std::scoped_lock lock(mutex_);
  Snapshot samples;
  for (const auto& [identity, entry] : entries_) {
    Sample& sample =
        samples.emplace_back(std::string(identity.first), std::string(entry.help), identity.second);
    std::visit(
        [&]<class Metric>(const Metric& metric) {
          if constexpr (std::is_same_v<Metric, Histogram>) {
            sample.value = metric.distribution();
          } else {
            sample.value = metric.value();
          }
        },
        entry.metric);
  }
  return samples;
}

template <class Metric>
Metric& Registry::find_or_add(Name name, const Labels& labels) {
  const std::scoped_lock lock(mutex_);
  const auto [place, added] = entries_.try_emplace({name.name, labels});
  Entry& entry = place->second;
  if (added) {
    entry.help = name.help;
    entry.metric.template emplace<Metric>();
  }
  return std::get<Metric>(entry.metric);
}

Scope Scope::with(std::string label, std::string value) const {
  Scope scope = *this;
  scope.labels_[std::move(label)] = std::move(value);
  return scope;
}

Counter& Scope::counter(Name name) const { return registry_->find_or_add<Counter>(name, labels_); }
Gauge& Scope::gauge(Name name) const { return registry_->find_or_add<Gauge>(name, labels_); }
Histogram& Scope::histogram(Name name) const { return registry_->find_or_add<Histogram>(name, labels_); }

}  // namespace weir::metrics
