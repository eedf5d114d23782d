#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compare/differences.hpp"

namespace weir::compare {

/// How a record or event can fail to agree.
enum class Fault : uint8_t { changed, missing, extra, duplicated, timed_out };
inline constexpr std::array all_faults{Fault::changed, Fault::missing, Fault::extra, Fault::duplicated,
                                       Fault::timed_out};

std::string_view name_of(Fault fault);

/// What a comparison has found, with the differences grouped. Its size is bounded whatever it is told, and
/// it keeps the examples with the lowest keys, so they do not depend on the order of the telling.
class Tally {
 public:
  static constexpr size_t most_examples = 3;
  static constexpr size_t most_groups = 1000;
  static constexpr size_t most_types = 100;

  /// Shorter first, which puts numbers in order.
  struct KeyOrder {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard library's name
    bool operator()(std::string_view a, std::string_view b) const {
      return std::pair(a.size(), a) < std::pair(b.size(), b);
    }
  };
  struct Example {
    std::string path;
    std::string expected;  ///< JSON, cut down to a string if it is long; empty if absent.
    std::string actual;
    std::string description;
  };
  struct Group {
    uint64_t count = 0;  ///< Of records, however many of their elements differ.
    std::map<std::string, uint64_t, std::less<>> types;
    std::map<std::string, Example, KeyOrder> examples;
  };
  using GroupName = std::pair<std::string, Difference::Kind>;

  /// Counts a record that is missing, extra, duplicated or timed out.
  void add(Fault fault, std::string_view key);
  /// Counts a changed record. `type` is empty if records have none.
  void add(std::span<const Difference> differences, std::string_view key, std::string_view type = {});
  void merge(const Tally& other);

  uint64_t count(Fault fault) const { return counts_[std::to_underlying(fault)]; }
  bool agrees() const { return counts_ == decltype(counts_){}; }
  const std::set<std::string, KeyOrder>& keys(Fault fault) const { return keys_[std::to_underlying(fault)]; }
  /// The largest first.
  std::vector<const std::pair<const GroupName, Group>*> groups() const;

  uint64_t compared = 0;
  std::vector<uint64_t> suppressed;  ///< By each rule.

 private:
  Group& group(const GroupName& name);

  std::array<uint64_t, all_faults.size()> counts_{};
  std::array<std::set<std::string, KeyOrder>, all_faults.size()> keys_;
  std::map<GroupName, Group> groups_;
};

}  // namespace weir::compare
