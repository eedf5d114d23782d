#include "compare/tally.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_writer.hpp"

namespace weir::compare {
namespace {

constexpr size_t longest_shown = 1000;

std::string shown(Value value) {
  if (!value.present()) return {};
  std::string json = to_json(value);
  return json.size() <= longest_shown ? json : to_json(Value::string(abbreviate(json, longest_shown)));
}

template <class Examples>
void keep_lowest(Examples& examples) {
  while (examples.size() > Tally::most_examples) examples.erase(std::prev(examples.end()));
}

void count_type(Tally::Group& group, std::string_view type, uint64_t count) {
  const bool fits = group.types.size() < Tally::most_types || group.types.contains(type);
  group.types[std::string(fits ? type : "(others)")] += count;
}

}  // namespace

std::string_view name_of(Fault fault) {
  constexpr std::array<std::string_view, all_faults.size()> names{"changed", "missing", "extra", "duplicated",
                                                                  "timed_out"};
  return names.at(std::to_underlying(fault));
}

Tally::Group& Tally::group(const GroupName& name) {
  const auto found = groups_.find(name);
  if (found != groups_.end()) return found->second;
  return groups_[groups_.size() < most_groups ? name : GroupName("(other paths)", name.second)];
}

void Tally::add(Fault fault, std::string_view key) {
  ++counts_[std::to_underlying(fault)];
  auto& keys = keys_[std::to_underlying(fault)];
  if (keys.size() == most_examples && !KeyOrder()(key, *keys.rbegin())) return;
  keys.emplace(key);
  keep_lowest(keys);
}

void Tally::add(std::span<const Difference> differences, std::string_view key, std::string_view type) {
  add(Fault::changed, key);
  std::vector<const Group*> counted;
  for (const Difference& difference : differences) {
    Group& own = group({difference.general_path, difference.kind});
    if (std::ranges::contains(counted, &own)) continue;
    counted.push_back(&own);
    ++own.count;
    if (!type.empty()) count_type(own, type, 1);
    if (own.examples.size() == most_examples && !KeyOrder()(key, own.examples.rbegin()->first)) continue;
    own.examples.emplace(key, Example{difference.path, shown(difference.expected), shown(difference.actual),
                                      describe(difference)});
    keep_lowest(own.examples);
  }
}

void Tally::merge(const Tally& other) {
  compared += other.compared;
  suppressed.resize(std::max(suppressed.size(), other.suppressed.size()));
  for (size_t i = 0; i < other.suppressed.size(); ++i) suppressed[i] += other.suppressed[i];
  for (size_t i = 0; i < counts_.size(); ++i) {
    counts_[i] += other.counts_[i];
    keys_[i].insert_range(other.keys_[i]);
    keep_lowest(keys_[i]);
  }
  for (const auto& [name, theirs] : other.groups_) {
    Group& own = group(name);
    own.count += theirs.count;
    for (const auto& [type, count] : theirs.types) count_type(own, type, count);
    own.examples.insert_range(theirs.examples);
    keep_lowest(own.examples);
  }
}

std::vector<const std::pair<const Tally::GroupName, Tally::Group>*> Tally::groups() const {
  std::vector<const std::pair<const GroupName, Group>*> all;
  all.reserve(groups_.size());
  for (const auto& entry : groups_) all.push_back(&entry);
  std::ranges::stable_sort(all, std::greater(), [](const auto* entry) { return entry->second.count; });
  return all;
}

}  // namespace weir::compare
