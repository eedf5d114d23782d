#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compare/rule.hpp"
#include "record/value.hpp"

namespace weir::compare {

/// One place where two values differ. The values point into those that were compared.
struct Difference {
  enum class Kind : uint8_t { changed, type, missing, extra };

  std::string path;          ///< As jq spells it: `.items[0].price`, or `.` for the whole value.
  std::string general_path;  ///< `.items[].price`.
  Kind kind;
  Value expected;  ///< Absent if `extra`.
  Value actual;    ///< Absent if `missing`.
};

std::string_view name_of(Difference::Kind kind);

/// Places in two lists that belong together. One of them is `alone` if the other has no partner.
struct Pair {
  static constexpr size_t alone = SIZE_MAX;
  size_t expected;
  size_t actual;
};

/// Compares values under rules. The order of keys never matters, and that of arrays does. Numbers are
/// compared by value, with all their digits. One thread uses it at a time.
class Differ {
 public:
  /// `rules` must outlive it.
  explicit Differ(std::span<const Rule> rules = {}) : rules_(rules), suppressed_(rules.size()) {}

  /// Adds every place where `actual` departs from `expected`. Either may be absent.
  void compare(Value expected, Value actual, Arena& scratch, std::vector<Difference>& found,
               std::string_view root = {});

  /// Pairs two lists of bodies whose order does not count, each with its equal if it has one.
  std::vector<Pair> pair_up(std::span<const Value> expected, std::span<const Value> actual, Arena& scratch);

  /// Pairs two lists of bodies by their places, or as the rule for the path `root` says.
  std::vector<Pair> pair_by_rule(std::span<const Value> expected, std::span<const Value> actual,
                                 Arena& scratch, std::string_view root);

  /// For each rule, how many differences it has hidden.
  std::span<const uint64_t> suppressed() const { return suppressed_; }

  /// If set, it is asked about two scalars of one type that differ, and may say that they count as equal.
  std::function<bool(Value expected, Value actual)> excuse;

 private:
  class Walk;

  std::span<const Rule> rules_;
  std::vector<uint64_t> suppressed_;
  Path path_;
};

/// What a `Differ` with no rules finds.
std::vector<Difference> differences(Value expected, Value actual, Arena& scratch);

/// `expected 5, got 6`, on one line of a readable length.
std::string describe(const Difference& difference);

}  // namespace weir::compare
