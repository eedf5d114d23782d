#include "tools/load/components.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "pipeline/ages.hpp"
#include "pipeline/meter.hpp"
#include "record/json_reader.hpp"

namespace weir::tools::load {
namespace {

double mean_age(const Component& component) {
  return component.age.sum_seconds / static_cast<double>(component.age.count());
}

std::optional<Component> find_component(const metrics::Snapshot& metrics, const std::string& pipeline,
                                        const std::string& name) {
  metrics::Labels labels{{"pipeline", pipeline}, {"component", name}};
  Component component{fmt::format("{}/{}", pipeline, name)};
  for (const metrics::Sample& sample : metrics) {
    if (sample.name == pipeline::age_metric.name && std::ranges::includes(sample.labels, labels))
      component.age.merge(std::get<metrics::Distribution>(sample.value));
  }
  labels["outcome"] = pipeline::outcome::dead_lettered;
  component.dead_lettered = metrics::total(metrics, pipeline::records_metric.name, labels);
  return component.age.count() == 0 ? std::nullopt : std::optional(component);
}

// The ages cannot give the order: what a filter lets through may be younger than what it got.
std::vector<Component> components_of(Value outline, const metrics::Snapshot& metrics, Arena& arena) {
  const auto text = [&](Value object, std::string_view name) {
    return std::string(object.get(name, arena).text(arena));
  };
  std::vector<Component> chain;
  double before = 0;
  for (const Value entry : outline.get("components", arena).elements(arena)) {
    std::optional<Component> component = find_component(metrics, text(outline, "name"), text(entry, "name"));
    if (!component) continue;
    component->added_seconds = std::max(mean_age(*component) - before, 0.0);
    if (const std::string role = text(entry, "role"); role == "source" || role == "step")
      before = mean_age(*component);
    chain.push_back(std::move(*component));
  }
  return chain;
}

}  // namespace

std::vector<Component> components_in(const metrics::Snapshot& metrics,
                                     std::span<const state::Process> processes) {
  std::vector<std::vector<Component>> chains;
  Arena arena;
  for (const state::Process& process : processes) {
    for (const Value outline :
         parse_json(process.info.outlines, arena).value_or(Value::array({})).elements(arena)) {
      std::vector<Component> chain = components_of(outline, metrics, arena);
      const auto is_same = [&](const auto& known) { return known.front().name == chain.front().name; };
      if (!chain.empty() && std::ranges::none_of(chains, is_same)) chains.push_back(std::move(chain));
    }
  }
  std::ranges::stable_sort(chains, {}, [](const auto& chain) { return mean_age(chain.front()); });

  // A pipeline is taken to read what those before it wrote.
  std::vector<Component> components;
  for (std::vector<Component>& chain : chains) {
    const double upstream = components.empty() ? 0 : mean_age(std::ranges::max(components, {}, mean_age));
    chain.front().added_seconds = std::max(chain.front().added_seconds - upstream, 0.0);
    components.append_range(chain);
  }
  return components;
}

std::string slowest_of(std::span<const Component> components) {
  return components.empty() ? "" : std::ranges::max(components, {}, &Component::added_seconds).name;
}

void add_components(std::span<const Component> components, verdict::Report& report) {
  std::vector<verdict::Figures> list;
  if (!components.empty()) report.summary += "time since the planned send, on leaving each component\n";
  for (const auto& [name, age, dead_lettered, added_seconds] : components) {
    verdict::Figures& entry = list.emplace_back();
    entry.add("name", name).add("dead_lettered", dead_lettered).add("age_ms", verdict::latency_figures(age));
    entry.add("added_ms", added_seconds * 1000);
    report.summary +=
        fmt::format("  {}: p50 {}, p99 {}{}\n", printable(name), verdict::latency_text(age.percentile(0.5)),
                    verdict::latency_text(age.percentile(0.99)),
                    dead_lettered == 0 ? "" : fmt::format("; {} dead-lettered", dead_lettered));
  }
  report.figures.add("components", list);
}

}  // namespace weir::tools::load
