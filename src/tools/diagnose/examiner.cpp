#include "tools/diagnose/examiner.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "tools/diagnose/failures.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr size_t most_findings = 2000;  // of one trace
constexpr size_t longest_path = 12;
constexpr size_t most_suspected_callees = 32;
constexpr int64_t rounding_us = 2000;  // times are often whole milliseconds
constexpr auto none = CallTree::none;

void mark_firsts(std::vector<Finding>& findings) {
  if (findings.size() < 2) return;
  std::set<std::tuple<Symptom, NameId, NameId, NameId, bool>> seen;
  for (Finding& finding : findings) {
    const FindingKey& key = finding.key;
    if (key.symptom == Symptom::logs_read) continue;
    const bool logs = key.symptom >= Symptom::new_logs;
    finding.first_in_trace =
        seen.emplace(key.symptom, key.service, key.host, logs ? key.detail : 0, logs && key.doubtful).second;
  }
}

}  // namespace

Examiner::Examiner(const Settings& settings, Catalog& catalog, const LogPatterns& patterns, Paths& paths)
    : settings_(settings),
      catalog_(catalog),
      patterns_(patterns),
      paths_(paths),
      timings_(settings, catalog),
      habits_(settings, patterns),
      tree_(catalog) {}

void Examiner::open(std::vector<Span>& spans, std::span<const Line> lines) {
  tree_.build(spans);
  nodes_.assign(tree_.size(), {});
  for (Index node = 0; node < tree_.size(); ++node) measure(node);
  place_lines(lines);
}

// A call that outlasts its caller was given up on if it was slow, and otherwise was left to run by itself.
bool Examiner::is_detached(Index node) {
  const Call& call = tree_.call(node);
  const Call& parent = tree_.call(tree_.parent(node));
  if (call.role == Role::consumer) return true;
  if (parent.failed || call.duration_us <= parent.duration_us + rounding_us) return false;
  const auto usual = timings_.usual(Measure::total, call.site);
  return usual && call.duration_us <= usual->limit_us && !tree_.is_client(tree_.parent(node));
}

// Only the lengths of the children and how they overlap each other count, as their clocks may be another's.
void Examiner::measure(Index node) {
  const Call& call = tree_.call(node);
  const std::span<const Index> children = tree_.children(node);
  int64_t covered = 0;
  int64_t reached = INT64_MIN;
  int64_t most_idle = -1;
  for (size_t i = 0; i < children.size(); ++i) {
    nodes_[children[i]].detached = is_detached(children[i]);
    if (nodes_[children[i]].detached) continue;
    const Call& child = tree_.call(children[i]);
    nodes_[node].skewed |=
        child.start_us < call.start_us - rounding_us || child.start_us > call.end_us() + rounding_us;
    const int64_t next = i + 1 < children.size() ? tree_.call(children[i + 1]).start_us : call.end_us();
    const int64_t idle = std::max<int64_t>(child.start_us - std::max(reached, call.start_us), 0) +
                         std::max<int64_t>(next - child.end_us(), 0);
    if (idle > most_idle) std::tie(most_idle, nodes_[node].beside_idle) = std::pair(idle, children[i]);
    covered += std::max<int64_t>(child.end_us() - std::max(child.start_us, reached), 0);
    reached = std::max(reached, child.end_us());
  }
  nodes_[node].own_us = std::max<int64_t>(call.duration_us - covered, 0);
}

// A line that names no span belongs to the last one of its service to start before it.
Examiner::Index Examiner::node_of(const Line& line) const {
  constexpr size_t most_looked_at = 256;
  if (const Index node = tree_.find(line.span); node != none) return node;
  const auto all = std::views::iota(Index{0}, tree_.size());
  const auto started = [&](Index node) { return tree_.call(node).start_us <= line.time_us; };
  const Index after = std::ranges::partition_point(all, started) - all.begin();
  Index nearest = none;
  for (Index back = 1; back <= after && back < most_looked_at; ++back) {
    const Index node = after - back;
    if (line.service != 0 && tree_.site(node).service != line.service) continue;
    if (tree_.call(node).end_us() >= line.time_us) return node;
    if (nearest == none) nearest = node;
  }
  return nearest;
}

void Examiner::place_lines(std::span<const Line> lines) {
  std::vector<std::pair<Index, PatternId>> matches;
  for (const Line& line : lines) {
    const Index node = node_of(line);
    if (node == none) continue;
    PatternId& last = nodes_[node].last_line;
    if (patterns_[line.pattern].complains || !patterns_[last].complains) last = line.pattern;
    for (PatternId id = line.pattern; id != LogPatterns::root; id = patterns_[id].parent)
      matches.emplace_back(node, id);
  }
  std::ranges::sort(matches);
  matches.erase(std::ranges::unique(matches).begin(), matches.end());
  matched_nodes_.assign_range(matches | std::views::keys);
  matched_.assign_range(matches | std::views::values);
}

std::span<const PatternId> Examiner::patterns_of(Index node) const {
  const auto range = std::ranges::equal_range(matched_nodes_, node);
  return std::span(matched_).subspan(range.begin() - matched_nodes_.begin(), range.size());
}

bool Examiner::is_transit(Index node) const {
  return tree_.children(node).size() == 1 && tree_.is_client(node) && tree_.is_entry(tree_.children(node)[0]);
}

std::vector<Finding> Examiner::judge(bool with_logs) {
  findings_.clear();
  for (Index node = 0; node < tree_.size(); ++node) {
    if (judges(node)) judge_time(node);
  }
  judge_failures();
  for (Index node = 0; with_logs && node < tree_.size(); ++node) {
    if (judges(node)) judge_logs(node);
  }
  mark_firsts(findings_);
  return findings_;
}

void Examiner::judge_time(Index node) {
  const bool transit = is_transit(node);
  const Index subject = transit ? tree_.children(node).front() : node;
  const Measure measure = transit ? Measure::transit : Measure::own;
  const SiteId site = tree_.call(subject).site;
  const auto usual = timings_.usual(measure, site);
  const uint32_t own_us = nodes_[node].own_us;
  if (!usual || own_us <= usual->limit_us || findings_.size() >= most_findings / 2) return;

  const auto report = [&](Symptom symptom, Index at) {
    Finding& finding = *add(symptom, at);
    finding.baseline = {(usual->samples / 100) + usual->left_out, usual->samples + usual->left_out};
    finding.took_ms = own_us / 1000.F;
    finding.usual_ms = usual->median_us / 1000.F;
    finding.surprise = std::log(static_cast<float>(own_us) / usual->limit_us) +
                       (timings_.was_just_slow(measure, site) ? 1 : 0);
    if (symptom == Symptom::network) finding.key.detail = tree_.site(node).host;
    finding.key.doubtful = symptom == Symptom::network && !transit;
  };
  nodes_[node].slow = !transit;
  report(transit ? Symptom::network : Symptom::slow, subject);
  if (transit) return;
  // Without client spans, a slow way to a callee looks like the caller's own time. The counts will tell.
  const auto is_suspected = [&](Index callee) {
    return tree_.is_entry(callee) && !nodes_[callee].detached &&
           (nodes_[node].skewed || callee == nodes_[node].beside_idle);
  };
  for (const Index callee :
       tree_.children(node) | std::views::filter(is_suspected) | std::views::take(most_suspected_callees))
    report(Symptom::network, callee);
}

// An attempt was retried if a later call from the same parent to the same operation succeeded.
void Examiner::mark_retries(std::span<const Index> children) {
  if (children.size() < 2 ||
      std::ranges::none_of(children, [&](Index child) { return tree_.call(child).failed; }))
    return;
  const auto server_of = [&](Index child) {
    return is_transit(child) ? tree_.children(child).front() : none;
  };
  const auto target_of = [&](Index child) { return tree_.is_client(child) ? tree_.call(child).peer : 0; };
  std::map<std::tuple<SiteId, uint32_t, SiteId>, int64_t> last_success;
  constexpr SiteId any_server = UINT16_MAX;
  const auto key_of = [&](Index child, Index server) {
    return std::tuple(tree_.site(child).operation, server == none ? target_of(child) : 0,
                      server == none ? any_server : tree_.site(server).operation);
  };
  for (const Index child : children) {
    if (tree_.call(child).failed) continue;
    last_success[key_of(child, server_of(child))] = last_success[key_of(child, none)] =
        tree_.call(child).start_us;
  }
  for (const Index child : children) {
    const auto success = last_success.find(key_of(child, server_of(child)));
    const Call& call = tree_.call(child);
    // Calls that start together are a fan-out.
    nodes_[child].retried = call.failed && success != last_success.end() &&
                            success->second >= call.start_us + (call.duration_us / 2);
  }
}

void Examiner::judge_failures() {
  mark_retries(tree_.roots());
  for (const Index node : tree_.top_down()) {
    if (!nodes_[node].skewed || !tree_.call(node).failed) mark_retries(tree_.children(node));
    const bool succeeded = tree_.is_entry(node) && !tree_.call(node).failed;
    for (const Index child : tree_.children(node)) nodes_[child].hidden = nodes_[node].hidden || succeeded;
  }
  for (const Index node : tree_.top_down() | std::views::reverse) {
    const Index parent = tree_.parent(node);
    const bool passes_on = tree_.call(node).failed || (nodes_[node].carries_failure && !tree_.is_entry(node));
    if (parent != none && passes_on && !nodes_[node].retried && !nodes_[node].detached)
      nodes_[parent].carries_failure = true;
  }
  for (const Index node : tree_.top_down()) {
    if (const Index parent = tree_.parent(node); parent != none)
      nodes_[node].retried |= nodes_[parent].retried;
    if (tree_.call(node).failed && !nodes_[node].carries_failure) blame(node);
  }
}

void Examiner::blame(Index node) {
  // A call that spent nearly all its time waiting for one callee may have failed for that reason.
  Index waited_for = node;
  for (size_t steps = 0; steps < 64 && !tree_.children(waited_for).empty(); ++steps) {
    const auto duration = [&](Index child) {
      return nodes_[child].detached ? 0 : tree_.call(child).duration_us;
    };
    const Index longest = std::ranges::max(tree_.children(waited_for), {}, duration);
    if (duration(longest) < 0.8 * tree_.call(waited_for).duration_us) break;
    waited_for = longest;
  }
  const std::string_view code = catalog_.text(tree_.call(node).code);
  const bool timed_out = tree_.site(waited_for).service != tree_.site(node).service &&
                         (nodes_[waited_for].slow || is_timeout(code));
  const Symptom symptom = nodes_[node].retried ? Symptom::retried
                          : timed_out          ? Symptom::timeout
                                               : Symptom::failure;
  const Index at = symptom == Symptom::timeout ? waited_for : node;
  Finding* finding = add(symptom, at);
  if (finding == nullptr) return;
  finding->key.detail = tree_.call(node).code;
  finding->key.doubtful = nodes_[node].hidden;
  finding->took_ms = tree_.call(at).duration_us / 1000.F;
  if (const PatternId line = nodes_[at].last_line; patterns_[line].complains)
    finding->line = catalog_.detail(patterns_.example(line));
}

void Examiner::judge_logs(Index node) {
  if (findings_.size() >= most_findings) return;
  const auto report = [&](Symptom symptom, PatternId pattern, Rate baseline, bool familiar) {
    Finding* finding = add(symptom, node);
    if (finding == nullptr) return;
    finding->key.detail = catalog_.detail(patterns_.text(pattern));
    finding->key.doubtful = familiar || patterns_[pattern].past_location;
    finding->line = catalog_.detail(patterns_.example(pattern));
    finding->baseline = baseline;
  };
  const Site& site = tree_.site(node);
  if (!habits_.compare(site.operation, patterns_of(node), report)) return;
  findings_.push_back({.key = {.symptom = Symptom::logs_read,
                               .site = tree_.call(node).site,
                               .service = site.service,
                               .host = site.host},
                       .time_us = tree_.call(node).start_us});
}

// Null if the trace has had its share.
Finding* Examiner::add(Symptom symptom, Index node) {
  if (findings_.size() >= most_findings) return nullptr;
  const Call& call = tree_.call(node);
  const Site& site = tree_.site(node);
  FindingKey key{.symptom = symptom,
                 .site = call.site,
                 .service = site.service,
                 .host = site.host,
                 .path = path_to(node)};
  if (call.role == Role::client && call.peer != 0 && tree_.children(node).empty() &&
      symptom < Symptom::new_logs) {
    key.path = paths_.extend(key.path, site.service);
    key.service = key.host = call.peer;
  }
  return &findings_.emplace_back(key, call.start_us);
}

PathId Examiner::path_to(Index node) {
  std::array<NameId, longest_path> callers{};
  size_t count = 0;
  for (node = tree_.caller(node); node != none && count < longest_path; node = tree_.caller(node))
    callers[count++] = tree_.site(node).service;
  PathId path = 0;
  while (count > 0) path = paths_.extend(path, callers[--count]);
  return path;
}

uint64_t Examiner::learn_times(uint64_t learned) {
  const auto bit_of = [&](Index node) { return uint64_t{1} << (tree_.site(node).service % 64); };
  const auto is_new = [&](Index node) { return (learned & bit_of(node)) == 0; };
  uint64_t present = 0;
  for (Index node = 0; node < tree_.size(); ++node) {
    const Call& call = tree_.call(node);
    present |= bit_of(node);
    if (!learns_from(node) || call.failed) continue;
    const bool near = settings_.is_near_window(call.start_us);
    if (is_new(node)) timings_.learn(Measure::total, call.site, call.duration_us, near);
    if (is_transit(node)) {
      const Index server = tree_.children(node).front();
      if (is_new(node) || is_new(server))
        timings_.learn(Measure::transit, tree_.call(server).site, nodes_[node].own_us, near);
    } else if (is_new(node)) {
      timings_.learn(Measure::own, call.site, nodes_[node].own_us, near);
    }
  }
  return present;
}

void Examiner::learn_logs() {
  for (Index node = 0; node < tree_.size(); ++node) {
    if (learns_from(node))
      habits_.learn(tree_.site(node).operation, patterns_of(node),
                    settings_.is_near_window(tree_.call(node).start_us));
  }
}

}  // namespace weir::tools::diagnose
