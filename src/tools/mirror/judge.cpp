#include "tools/mirror/judge.hpp"

#include <algorithm>
#include <ranges>

#include "jq/compare.hpp"
#include "record/json_reader.hpp"

namespace weir::tools::mirror {
namespace {

using compare::Difference;
using compare::Fault;
using compare::Pair;
using pipeline::Handling;

std::vector<const Handling::Output*> outputs_of(const Handling& handling) {
  return handling.outputs | std::views::transform([](const auto& output) { return &output; }) |
         std::ranges::to<std::vector>();
}

std::string_view status_of(const Handling& handling) {
  if (!handling.status.empty()) return handling.status;
  if (handling.failed) return "error";
  return handling.outputs.empty() ? "filtered" : "ok";
}

bool can_be_noise(const Difference& difference) {
  return difference.kind == Difference::Kind::changed && difference.path != "$status";
}

std::optional<Fault> fault_of(const Handling& primary, const Handling& candidate) {
  if (primary.timed_out || candidate.timed_out) return Fault::timed_out;
  if (primary.has_effect() == candidate.has_effect()) return std::nullopt;
  // An exception in place of filtering, or the reverse, is a change of status.
  if (primary.answers > 0 && candidate.answers > 0 && primary.failed != candidate.failed) return std::nullopt;
  return primary.has_effect() ? Fault::missing : Fault::extra;
}

}  // namespace

Judge::Judge(std::span<const compare::Rule> rules, Arena& arena)
    : arena_(arena), differ_(rules), trial_differ_(rules) {
  differ_.excuse = trial_differ_.excuse = [this](Value expected, Value actual) {
    return amendments_.explain(expected, actual, as_errors_, arena_);
  };
}

std::optional<Finding> Judge::judge(const std::string& type, Trial primary, std::optional<Trial> repeat,
                                    Trial candidate) {
  Finding finding{.fault = fault_of(primary.handling, candidate.handling)};
  if (finding.fault) return finding;
  const Arena::Mark mark = arena_.mark();
  parsed_.clear();
  Differences noise;
  if (repeat) {
    excuse_between(primary, *repeat);
    noise = differences(trial_differ_, primary.handling, repeat->handling, outputs_of(repeat->handling));
    std::erase_if(noise, std::not_fn(can_be_noise));
  }
  excuse_between(primary, candidate);
  const Outputs outputs = without_duplicates(primary.handling, candidate.handling, noise);
  const bool answered_again = candidate.handling.answers > primary.handling.answers &&
                              candidate.handling.outputs.size() == primary.handling.outputs.size() &&
                              status_of(candidate.handling) == status_of(primary.handling);
  if (answered_again || outputs.size() < candidate.handling.outputs.size()) finding.fault = Fault::duplicated;
  finding.differences = differences(differ_, primary.handling, candidate.handling, outputs);
  remove_noise(type, noise, finding.differences);
  if (finding.fault || !finding.differences.empty()) return finding;
  arena_.rewind(mark);
  return std::nullopt;
}

void Judge::finish(TurnResult& result) {
  result.variations = std::move(variations_);
  result.suppressed.assign_range(differ_.suppressed());
}

void Judge::excuse_between(Trial expected, Trial actual) {
  amendments_ = expected.input.identical_to(actual.input) ? Amendments()
                                                          : Amendments(expected.input, actual.input, arena_);
  as_errors_ = expected.handling.failed && actual.handling.failed;
}

// When only one side failed, all that follows from that would bury the cause.
Judge::Differences Judge::differences(compare::Differ& differ, const Handling& expected,
                                      const Handling& actual, const Outputs& actual_outputs) {
  Differences found;
  if (status_of(expected) != status_of(actual)) {
    found.push_back({"$status", "$status", Difference::Kind::changed,
                     Value::string(arena_.copy(status_of(expected))),
                     Value::string(arena_.copy(status_of(actual)))});
  }
  compare_errors(differ, expected, actual, found);
  if (expected.failed == actual.failed || found.empty())
    compare_outputs(differ, outputs_of(expected), actual_outputs, found);
  return found;
}

void Judge::compare_errors(compare::Differ& differ, const Handling& expected, const Handling& actual,
                           Differences& found) {
  const auto error = [&](const Handling& handling, size_t index) {
    return index < handling.errors.size() ? Value::string(arena_.copy(handling.errors[index])) : Value();
  };
  for (size_t i = 0; i < std::max(expected.errors.size(), actual.errors.size()); ++i)
    differ.compare(error(expected, i), error(actual, i), arena_, found, "$error");
}

// Each list is in the order of its sinks' names.
void Judge::compare_outputs(compare::Differ& differ, const Outputs& expected, const Outputs& actual,
                            Differences& found) {
  if (expected.size() == 1 && actual.size() == 1 && expected[0]->sink == actual[0]->sink) [[likely]] {
    compare_parts(differ, *expected[0], *actual[0], found);
    return;
  }
  std::map<std::string_view, std::array<Outputs, 2>> by_sink;
  for (const auto* output : expected) by_sink[output->sink][0].push_back(output);
  for (const auto* output : actual) by_sink[output->sink][1].push_back(output);
  for (const auto& [sink, lists] : by_sink) {
    std::array<std::vector<Value>, 2> bodies;
    for (size_t side = 0; side < lists.size(); ++side) {
      for (const auto* output : lists[side])
        bodies[side].push_back(output->body.empty() ? Value::null() : parsed(output->body));
    }
    for (const auto [i, j] : differ.pair_by_rule(bodies[0], bodies[1], arena_, "$outputs")) {
      const size_t earlier = found.size();
      if (i == Pair::alone || j == Pair::alone) {
        differ.compare(i == Pair::alone ? Value() : bodies[0][i], j == Pair::alone ? Value() : bodies[1][j],
                       arena_, found, "$outputs");
      } else {
        compare_parts(differ, *lists[0][i], *lists[1][j], found);
      }
      const size_t place = i == Pair::alone ? j : i;
      for (Difference& difference : std::span(found).subspan(earlier)) {
        if (place > 0) difference.path += fmt::format(" of output {}", place + 1);
        if (!sink.empty()) difference.path += fmt::format(" to {}", sink);
      }
    }
  }
}

void Judge::compare_parts(compare::Differ& differ, const Handling::Output& expected,
                          const Handling::Output& actual, Differences& found) {
  if (expected.body != actual.body) differ.compare(parsed(expected.body), parsed(actual.body), arena_, found);
  if (expected.key != actual.key)
    differ.compare(parsed(expected.key), parsed(actual.key), arena_, found, "$key");
  if (expected.headers == actual.headers) return;
  const auto headers = [&](const std::string& json) {
    return json.empty() ? Value::object({}) : parsed(json);
  };
  differ.compare(headers(expected.headers), headers(actual.headers), arena_, found, "$headers");
}

// An output beyond the primary's number is a duplicate if only noise tells it from an earlier one.
Judge::Outputs Judge::without_duplicates(const Handling& primary, const Handling& candidate,
                                         const Differences& noise) {
  constexpr size_t most_looked_back = 100;
  if (candidate.outputs.size() <= primary.outputs.size()) return outputs_of(candidate);
  size_t surplus = candidate.outputs.size() - primary.outputs.size();
  Outputs kept;
  for (const Handling::Output& output : candidate.outputs) {
    const auto is_repeated = [&](const Handling::Output* earlier) {
      Differences found;
      compare_parts(trial_differ_, *earlier, output, found);
      return earlier->sink == output.sink && std::ranges::all_of(found, [&](const Difference& difference) {
               return can_be_noise(difference) &&
                      std::ranges::contains(noise, difference.general_path, &Difference::general_path);
             });
    };
    if (surplus > 0 &&
        std::ranges::any_of(kept | std::views::reverse | std::views::take(most_looked_back), is_repeated)) {
      --surplus;
    } else {
      kept.push_back(&output);
    }
  }
  return kept;
}

void Judge::remove_noise(const std::string& type, const Differences& noise, Differences& found) {
  std::map<std::string_view, Difference*> changed;
  for (Difference& difference : found) {
    if (can_be_noise(difference)) changed.emplace(difference.path, &difference);
  }
  for (const Difference& varying : noise) {
    Variation& variation = variations_[{varying.general_path, type}];
    ++variation.varied;
    const auto same_place = changed.extract(varying.path);
    if (!same_place) {
      ++variation.coincided;
      continue;
    }
    if (varying.path == "$error" && !varies_alike(varying.expected.text(arena_), varying.actual.text(arena_),
                                                  same_place.mapped()->actual.text(arena_))) {
      continue;
    }
    ++variation.suppressed;
    if (jq::Run run(arena_); jq::equal(run, varying.actual, same_place.mapped()->actual))
      ++variation.coincided;
    same_place.mapped()->general_path.clear();
  }
  for (const auto& [path, difference] : changed) ++variations_[{difference->general_path, type}].unexplained;
  std::erase_if(found, [](const Difference& difference) { return difference.general_path.empty(); });
}

Value Judge::parsed(const std::string& json) {
  if (json.empty()) return {};
  constexpr size_t most_remembered = 16;
  const auto known = std::ranges::find(parsed_, &json, &std::pair<const std::string*, Value>::first);
  if (known != parsed_.end()) return known->second;
  const Result<Value> value = parse_json(json, arena_);
  if (value && parsed_.size() < most_remembered) parsed_.emplace_back(&json, *value);
  return value ? *value : Value::string(arena_.copy(json));
}

}  // namespace weir::tools::mirror
