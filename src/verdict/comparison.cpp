#include "verdict/comparison.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"

namespace weir::verdict {
namespace {

using compare::Fault;
using compare::Tally;

constexpr size_t longest_key = 200;
constexpr size_t most_groups_in_checks = 50;

std::string shown(std::string_view key) {
  return abbreviate(is_utf8(key) ? key : printable(key), longest_key);
}

std::string in_words(Fault fault) {
  std::string words(name_of(fault));
  std::ranges::replace(words, '_', ' ');
  return words;
}

Figures figures_of(const Tally::GroupName& name, const Tally::Group& group) {
  Figures types;
  for (const auto& [type, count] : group.types) types.add(type, count);
  std::vector<Figures> examples;
  for (const auto& [key, example] : group.examples) {
    Figures& entry = examples.emplace_back();
    entry.add("key", shown(key)).add("path", example.path);
    if (!example.expected.empty()) entry.add_json("expected", example.expected);
    if (!example.actual.empty()) entry.add_json("actual", example.actual);
  }
  Figures figures;
  figures.add("path", name.first).add("kind", name_of(name.second)).add("count", group.count);
  if (!group.types.empty()) figures.add("types", types);
  return figures.add("examples", examples);
}

Check check_of(const Tally::GroupName& name, const Tally::Group& group, std::string_view noun) {
  std::vector<std::string> types;
  types.reserve(group.types.size());
  for (const auto& [type, count] : group.types)
    types.push_back(fmt::format("{} {}", shown(type), fmt::group_digits(count)));
  Check check{"differences", fmt::format("{} {}", name.first, name_of(name.second)), Verdict::fail};
  check.details.push_back(counted(group.count, noun) + (types.empty() ? "" : " (" + join(types, ", ") + ")"));
  for (const auto& [key, example] : group.examples) {
    check.details.push_back(fmt::format("{}{}: {}", shown(key),
                                        example.path == name.first ? "" : " at " + example.path,
                                        example.description));
  }
  return check;
}

void add_counts(Report& report, const Tally& tally, std::string_view noun) {
  report.figures.add("compared", tally.compared);
  report.summary += fmt::format("compared {}", counted(tally.compared, noun));
  Figures examples;
  for (const Fault fault : compare::all_faults) {
    const uint64_t count = tally.count(fault);
    const auto keys = tally.keys(fault) | std::views::transform(shown) | std::ranges::to<std::vector>();
    report.figures.add(name_of(fault), count);
    examples.add(name_of(fault), keys);
    if (count == 0 && fault > Fault::extra) continue;
    report.summary += fmt::format("{} {} {}", fault == Fault::changed ? ":" : ",", fmt::group_digits(count),
                                  in_words(fault));
    if (count == 0 || fault == Fault::changed) continue;
    report.checks.push_back({fmt::format("{}s", noun),
                             in_words(fault),
                             Verdict::fail,
                             {fmt::format("{}{} {}", counted(count, noun),
                                          count > keys.size() ? ", such as" : ":", join(keys, ", "))}});
  }
  report.summary += '\n';
  report.figures.add("examples", examples);
}

void add_rules(Report& report, const Tally& tally, std::span<const compare::Rule> rules) {
  std::vector<Figures> list;
  for (size_t i = 0; i < rules.size(); ++i) {
    const uint64_t hidden = i < tally.suppressed.size() ? tally.suppressed[i] : 0;
    list.emplace_back().add("path", rules[i].path).add("rule", rules[i].action()).add("suppressed", hidden);
    report.summary +=
        printable(fmt::format("rule {} ({}): {}", rules[i].path, rules[i].action(),
                              hidden == 0 ? "never used" : "suppressed " + counted(hidden, "difference")));
    report.summary += '\n';
  }
  report.figures.add("rules", list);
}

}  // namespace

void add_comparison(Report& report, const Tally& tally, std::span<const compare::Rule> rules,
                    std::string_view noun) {
  add_counts(report, tally, noun);
  std::vector<Figures> groups;
  for (const auto* entry : tally.groups()) {
    groups.push_back(figures_of(entry->first, entry->second));
    if (groups.size() <= most_groups_in_checks)
      report.checks.push_back(check_of(entry->first, entry->second, noun));
  }
  if (groups.size() > most_groups_in_checks) {
    report.checks.push_back({"differences",
                             "others",
                             Verdict::fail,
                             {counted(groups.size() - most_groups_in_checks, "more path") + "; see --json"}});
  }
  report.figures.add("differences", groups);
  add_rules(report, tally, rules);
  if (!tally.agrees()) return;
  const bool any = tally.compared > 0;
  report.checks.push_back({fmt::format("{}s", noun),
                           "agree",
                           any ? Verdict::pass : Verdict::inconclusive,
                           {any ? counted(tally.compared, noun) : "there were none to compare"}});
}

}  // namespace weir::verdict
