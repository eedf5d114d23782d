#include "tools/load/components.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pipeline/ages.hpp"
#include "pipeline/meter.hpp"

namespace weir::tools::load {
namespace {

double mean_age(const Component& component) {
  return component.age.sum_seconds / static_cast<double>(component.age.count());
}

}  // namespace

std::vector<Component> components_in(const metrics::Snapshot& metrics) {
  std::vector<Component> components;
  for (const metrics::Sample& sample : metrics) {
    const auto* age = std::get_if<metrics::Distribution>(&sample.value);
    if (age == nullptr || sample.name != pipeline::age_metric.name || age->count() == 0) continue;
    metrics::Labels labels = sample.labels;
    labels["outcome"] = pipeline::outcome::dead_lettered;
    components.push_back({fmt::format("{}/{}", labels["pipeline"], labels["component"]), *age,
                          metrics::total(metrics, pipeline::records_metric.name, labels)});
  }
  std::ranges::stable_sort(components, {}, mean_age);
  return components;
}

std::string slowest_of(std::span<const Component> components) {
  std::string slowest;
  double most_added = 0;
  double before = 0;
  for (const Component& component : components) {
    const double added = mean_age(component) - std::exchange(before, mean_age(component));
    if (added <= most_added) continue;
    most_added = added;
    slowest = component.name;
  }
  return slowest;
}

void add_components(std::span<const Component> components, verdict::Report& report) {
  std::vector<verdict::Figures> list;
  if (!components.empty()) report.summary += "time since the planned send, on leaving each component\n";
  for (const auto& [name, age, dead_lettered] : components) {
    verdict::Figures& entry = list.emplace_back();
    entry.add("name", name).add("dead_lettered", dead_lettered).add("age_ms", verdict::latency_figures(age));
    report.summary +=
        fmt::format("  {}: p50 {}, p99 {}{}\n", printable(name), verdict::latency_text(age.percentile(0.5)),
                    verdict::latency_text(age.percentile(0.99)),
                    dead_lettered == 0 ? "" : fmt::format("; {} dead-lettered", dead_lettered));
  }
  report.figures.add("components", list);
}

}  // namespace weir::tools::load
