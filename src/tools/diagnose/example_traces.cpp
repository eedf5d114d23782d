#include "tools/diagnose/example_traces.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "tools/diagnose/tally.hpp"

namespace weir::tools::diagnose {
namespace {

using Index = CallTree::Index;

constexpr size_t most_calls_of_one = 50;
constexpr size_t most_calls = 80'000;

// The way to the worst call at the site, and then the outermost others.
std::set<Index> calls_to_show(const CallTree& tree, SiteId site) {
  const auto badness = [&](Index node) {
    const Call& call = tree.call(node);
    return std::tuple(call.site == site, call.failed, call.duration_us);
  };
  std::set<Index> shown;
  for (Index node = std::ranges::max(tree.top_down(), {}, badness);
       node != CallTree::none && shown.size() < most_calls_of_one; node = tree.parent(node))
    shown.insert(node);
  for (const Index node : tree.top_down()) {
    if (shown.size() == most_calls_of_one) break;
    shown.insert(node);
  }
  return shown;
}

void add_below(Index node, uint32_t depth, const CallTree& tree, const std::set<Index>& shown,
               std::vector<std::pair<Call, uint32_t>>& calls) {
  calls.emplace_back(tree.call(node), depth);
  for (const Index child : tree.children(node)) {
    if (shown.contains(child)) add_below(child, depth + 1, tree, shown, calls);
  }
}

}  // namespace

void ExampleTraces::offer(std::string_view trace, const CallTree& tree, const FindingKey& finding,
                          Instant now) {
  if (finding.symptom == Symptom::retried || finding.symptom == Symptom::logs_read) return;
  const std::tuple key(finding.symptom, finding.service, finding.host);
  // Every host is slow now and then, which must leave room for failures.
  const size_t room = finding.symptom <= Symptom::timeout ? most_calls : most_calls / 2;
  if (calls_ >= room && !kept_.contains(key)) return;
  auto& traces = kept_[key];
  if (traces.size() == Count::most_examples && trace > traces.rbegin()->first) return;

  Kept& kept = traces[std::string(trace)];
  calls_ -= kept.calls.size();
  kept = {.all_calls = tree.size(), .time = now};
  const std::set<Index> shown = calls_to_show(tree, finding.site);
  for (const Index node : shown) {
    if (!shown.contains(tree.parent(node))) add_below(node, 0, tree, shown, kept.calls);
  }
  calls_ += kept.calls.size();
  if (traces.size() > Count::most_examples)
    calls_ -= traces.extract(std::prev(traces.end())).mapped().calls.size();
}

void ExampleTraces::drop_older_than(Instant when) {
  for (auto& traces : kept_ | std::views::values) {
    std::erase_if(traces, [&](const auto& entry) {
      if (entry.second.time < when) calls_ -= entry.second.calls.size();
      return entry.second.time < when;
    });
  }
  std::erase_if(kept_, [](const auto& entry) { return entry.second.empty(); });
}

std::vector<ExampleTrace> ExampleTraces::find(std::span<const std::string> ids) const {
  std::vector<ExampleTrace> found;
  const auto all = kept_ | std::views::values;
  for (const std::string& id : ids) {
    const auto traces = std::ranges::find_if(all, [&](const auto& some) { return some.contains(id); });
    if (traces == all.end()) continue;
    const Kept& kept = (*traces).at(id);
    ExampleTrace& trace = found.emplace_back(id, kept.all_calls);
    for (const auto& [call, depth] : kept.calls) {
      const auto text = [&](NameId name) { return std::string(catalog_.text(name)); };
      const Site& site = catalog_[call.site];
      trace.calls.push_back({text(site.service), text(site.host), text(site.method), text(call.code), depth,
                             call.start_us - kept.calls.front().first.start_us, call.duration_us,
                             call.failed});
    }
  }
  return found;
}

}  // namespace weir::tools::diagnose
