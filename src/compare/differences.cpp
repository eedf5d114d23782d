#include "compare/differences.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "jq/compare.hpp"
#include "record/json_writer.hpp"

namespace weir::compare {
namespace {

using Values = std::span<const Value>;

// Past this many trials, elements that have no exact equal are paired in their sorted order.
constexpr size_t most_trials = 1'000'000;

bool same_source(Value expected, Value actual) {
  if (expected.form() != actual.form()) return false;
  if (expected.is(Kind::string) || expected.form() == Value::Form::number_text)
    return same_bytes(expected.raw(), actual.raw());
  const auto source = expected.compact_source();
  return source ? source == actual.compact_source() : expected.identical_to(actual);
}

}  // namespace

class Differ::Walk {
 public:
  /// Without `found` it is a trial, which only counts.
  Walk(Differ& differ, Arena& scratch, std::vector<Difference>* found)
      : differ_(differ), path_(differ.path_), scratch_(scratch), found_(found) {}

  void visit(Value expected, Value actual) {
    using enum Difference::Kind;
    if (same_source(expected, actual)) return;
    if (expected.kind() != actual.kind()) {
      note(!actual.present() ? missing : !expected.present() ? extra : type, expected, actual);
    } else if (expected.is(Kind::array)) {
      visit_arrays(expected.elements(scratch_), actual.elements(scratch_));
    } else if (expected.is(Kind::object)) {
      visit_objects(expected, actual);
    } else if (!same_scalar(expected, actual) && !(differ_.excuse && differ_.excuse(expected, actual))) {
      note(changed, expected, actual);
    }
  }

  // Exact equals first, then those with the fewest differences.
  std::vector<Pair> pair_unordered(Values expected, Values actual, bool as_elements) {
    std::vector<Pair> pairs;
    auto [left, right] = pair_equal(expected, actual, pairs);
    const auto cost = [&](size_t i, size_t j) {
      Walk trial(differ_, scratch_, nullptr);
      as_elements ? trial.descend({.index = i}, expected[i], actual[j]) : trial.visit(expected[i], actual[j]);
      return trial.count_;
    };
    size_t trials = 0;
    for (const size_t most_differences : {0, 1, 2}) {
      for (size_t& i : left) {
        for (auto j = right.begin(); i != Pair::alone && j != right.end() && trials < most_trials; ++j) {
          if (*j == Pair::alone) continue;
          ++trials;
          if (cost(i, *j) <= most_differences)
            pairs.push_back({std::exchange(i, Pair::alone), std::exchange(*j, Pair::alone)});
        }
      }
    }
    std::erase(left, Pair::alone);
    std::erase(right, Pair::alone);
    left.resize(std::max(left.size(), right.size()), Pair::alone);
    right.resize(left.size(), Pair::alone);
    for (size_t i = 0; i < left.size(); ++i) pairs.push_back({left[i], right[i]});
    return pairs;
  }

  const Rule* order_rule(const Path& path) const {
    const auto rule = std::ranges::find_if(differ_.rules_, [&](const Rule& candidate) {
      return (candidate.unordered || candidate.key) && candidate.pattern.matches(path);
    });
    return rule == differ_.rules_.end() ? nullptr : &*rule;
  }

  std::vector<Pair> pair_as(const Rule& rule, Values expected, Values actual, bool as_elements) {
    auto pairs =
        rule.key ? pair_keyed(expected, actual, rule.key) : pair_unordered(expected, actual, as_elements);
    const auto moved = [](Pair pair) {
      return pair.expected != pair.actual && std::max(pair.expected, pair.actual) != Pair::alone;
    };
    if (std::ranges::any_of(pairs, moved)) suppress(rule);
    return pairs;
  }

 private:
  using Places = std::vector<size_t>;

  int order(Value left, Value right) {
    jq::Run run(scratch_);
    return jq::compare(run, left, right);
  }

  // A computed number is compared as it would be written, so that it equals the text of its own output.
  bool same_scalar(Value expected, Value actual) {
    const auto written = [&](Value value) {
      if (value.form() != Value::Form::real) return value;
      const std::string_view text = scratch_.copy(to_json(value));
      return text == "null" ? Value::null() : Value::number_text(text);
    };
    return order(written(expected), written(actual)) == 0;
  }

  void descend(Path::Step step, Value expected, Value actual) {
    if (same_source(expected, actual)) return;
    path_.steps.push_back(step);
    visit(expected, actual);
    path_.steps.pop_back();
  }

  // Returns the places that are left over on each side, sorted by their values.
  std::pair<Places, Places> pair_equal(Values expected, Values actual, std::vector<Pair>& pairs) {
    const auto sorted = [&](Values values) {
      Places places(values.size());
      std::ranges::iota(places, 0);
      std::ranges::stable_sort(places, [&](size_t a, size_t b) { return order(values[a], values[b]) < 0; });
      return places;
    };
    const Places left = sorted(expected);
    const Places right = sorted(actual);
    std::pair<Places, Places> rest;
    for (size_t i = 0, j = 0; i < left.size() || j < right.size();) {
      const int side = i == left.size()    ? 1
                       : j == right.size() ? -1
                                           : order(expected[left[i]], actual[right[j]]);
      if (side == 0) pairs.push_back({left[i++], right[j++]});
      if (side < 0) rest.first.push_back(left[i++]);
      if (side > 0) rest.second.push_back(right[j++]);
    }
    return rest;
  }

  // An element whose key fails has the key null.
  std::vector<Pair> pair_keyed(Values expected, Values actual, const config::Expression& key) {
    static constexpr Origin nowhere{"", "element"};
    static constexpr Record record{{}, &nowhere, 0, 0};
    const auto keys = [&](Values values) {
      std::vector<Value> all;
      for (const Value value : values)
        all.push_back(jq::or_null(key.single({value, &record, &no_envelope}, scratch_).value_or(Value())));
      return all;
    };
    std::vector<Pair> pairs;
    const auto [left, right] = pair_equal(keys(expected), keys(actual), pairs);
    for (const size_t i : left) pairs.push_back({i, Pair::alone});
    for (const size_t j : right) pairs.push_back({Pair::alone, j});
    return pairs;
  }

  void visit_arrays(Values expected, Values actual) {
    const auto at = [](Values values, size_t i) { return i < values.size() ? values[i] : Value(); };
    const Rule* rule = order_rule(path_);
    if (rule == nullptr) {
      for (size_t i = 0; i < std::max(expected.size(), actual.size()); ++i)
        descend({.index = i}, at(expected, i), at(actual, i));
      return;
    }
    for (const auto [i, j] : pair_as(*rule, expected, actual, true))
      descend({.index = i == Pair::alone ? j : i}, at(expected, i), at(actual, j));
  }

  void visit_objects(Value expected_object, Value actual_object) {
    std::span<const Member> expected = expected_object.members(scratch_);
    std::span<const Member> actual = actual_object.members(scratch_);
    const auto take_front = [](std::span<const Member>& members) {
      return std::exchange(members, members.subspan(1)).front().value;
    };
    if (!std::ranges::equal(expected, actual, same_bytes, &Member::name, &Member::name)) {
      jq::Run run(scratch_);
      expected = jq::sorted_members(run, expected_object);
      actual = jq::sorted_members(run, actual_object);
    }
    while (!expected.empty() || !actual.empty()) {
      const int side = expected.empty() ? 1
                       : actual.empty() ? -1
                                        : expected.front().name().compare(actual.front().name());
      const std::string_view name = (side <= 0 ? expected : actual).front().name();
      const Value left = side <= 0 ? take_front(expected) : Value();
      descend({name}, left, side >= 0 ? take_front(actual) : Value());
    }
  }

  void note(Difference::Kind kind, Value expected, Value actual) {
    if (const Rule* rule = excusing_rule(differ_.rules_, path_, expected, actual)) {
      suppress(*rule);
      return;
    }
    ++count_;
    if (found_ != nullptr) found_->push_back({path_.text(), path_.general_text(), kind, expected, actual});
  }

  void suppress(const Rule& rule) {
    if (found_ != nullptr) ++differ_.suppressed_[&rule - differ_.rules_.data()];
  }

  Differ& differ_;
  Path& path_;
  Arena& scratch_;
  std::vector<Difference>* found_;
  size_t count_ = 0;
};

void Differ::compare(Value expected, Value actual, Arena& scratch, std::vector<Difference>& found,
                     std::string_view root) {
  path_.root = root;
  path_.steps.clear();
  Walk(*this, scratch, &found).visit(expected, actual);
}

std::vector<Pair> Differ::pair_up(Values expected, Values actual, Arena& scratch) {
  path_ = {};
  return Walk(*this, scratch, nullptr).pair_unordered(expected, actual, false);
}

std::vector<Pair> Differ::pair_by_rule(Values expected, Values actual, Arena& scratch,
                                       std::string_view root) {
  path_ = {};
  std::vector<Difference> none;
  Walk walk(*this, scratch, &none);
  if (const Rule* rule = walk.order_rule({root})) return walk.pair_as(*rule, expected, actual, false);
  std::vector<Pair> pairs;
  for (size_t i = 0; i < std::max(expected.size(), actual.size()); ++i)
    pairs.push_back({i < expected.size() ? i : Pair::alone, i < actual.size() ? i : Pair::alone});
  return pairs;
}

std::string_view name_of(Difference::Kind kind) {
  constexpr std::array<std::string_view, 4> names{"changed", "type", "missing", "extra"};
  return names.at(std::to_underlying(kind));
}

std::vector<Difference> differences(Value expected, Value actual, Arena& scratch) {
  std::vector<Difference> found;
  Differ().compare(expected, actual, scratch, found);
  return found;
}

std::string describe(const Difference& difference) {
  constexpr size_t longest = 200;
  constexpr size_t lead_in = 40;
  const auto text = [](Value value) { return value.present() ? to_json(value) : "nothing"; };
  const std::string expected = text(difference.expected);
  const std::string actual = text(difference.actual);

  // Long values are shown from just before the first place where they differ.
  size_t start = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  start = start > longest - lead_in ? start - lead_in : 0;
  while (start > 0 && (expected[start] & 0xc0) == 0x80) --start;
  const auto shown = [&](std::string_view whole) {
    return (start > 0 ? "..." : "") + abbreviate(whole.substr(start), longest);
  };
  return fmt::format("expected {}, got {}", shown(expected), shown(actual));
}

}  // namespace weir::compare
