#include "compare/record_sets.hpp"

#include <deque>

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::compare {
namespace {

using Tell = FunctionRef<Status(Fault, std::string_view, Value, Value)>;

// One thread's share of the keys.
class alignas(64) Share {
 public:
  Share(std::span<const Rule> rules, Tell tell) : differ_(rules), tell_(tell) {}

  Status visit(const Join::Group& group) {
    const bool one_each = group.expected.size() == 1 && group.actual.size() == 1;
    if (one_each && group.expected[0] == group.actual[0]) [[likely]] {
      ++tally_.compared;
      return {};
    }
    scratch_.reset();
    WEIR_TRY(parse(group.expected, expected_));
    WEIR_TRY(parse(group.actual, actual_));
    if (one_each) return compare(group.key, expected_[0], actual_[0]);
    for (const auto [i, j] : differ_.pair_up(expected_, actual_, scratch_)) {
      if (j == Pair::alone) {
        WEIR_TRY(count(Fault::missing, group.key, expected_[i], {}));
      } else if (i == Pair::alone) {
        WEIR_TRY(count(expected_.empty() ? Fault::extra : Fault::duplicated, group.key, {}, actual_[j]));
      } else {
        WEIR_TRY(compare(group.key, expected_[i], actual_[j]));
      }
    }
    return {};
  }

  const Tally& finish() {
    tally_.suppressed.assign_range(differ_.suppressed());
    return tally_;
  }

 private:
  Status parse(std::span<const std::string_view> payloads, std::vector<Value>& bodies) {
    bodies.clear();
    for (const std::string_view payload : payloads)
      bodies.push_back(payload.empty() ? Value() : WEIR_TRY(parse_scratch_json(payload, scratch_)));
    return {};
  }

  Status compare(std::string_view key, Value expected, Value actual) {
    ++tally_.compared;
    found_.clear();
    differ_.compare(expected, actual, scratch_, found_);
    if (found_.empty()) return {};
    tally_.add(found_, key);
    return tell_(Fault::changed, key, expected, actual);
  }

  Status count(Fault fault, std::string_view key, Value expected, Value actual) {
    tally_.add(fault, key);
    return tell_(fault, key, expected, actual);
  }

  Differ differ_;
  Tell tell_;
  Tally tally_;
  Arena scratch_;
  std::vector<Value> expected_;
  std::vector<Value> actual_;
  std::vector<Difference> found_;
};

}  // namespace

Status add_record(Join::Writer& writer, Side side, std::string_view key, Value body, Arena& scratch) {
  if (const auto source = body.compact_source()) return writer.add(side, key, *source);
  thread_local Buffer json;
  json.clear();
  if (body.present()) write_json(body, json, scratch);
  return writer.add(side, key, json.view());
}

Result<Tally> compare_sets(Join& join, std::span<const Rule> rules, size_t threads,
                           const FaultListener& listener) {
  std::mutex mutex;
  const auto tell = [&](Fault fault, std::string_view key, Value expected, Value actual) {
    if (!listener) return Status();
    const std::scoped_lock lock(mutex);
    return listener(fault, key, expected, actual);
  };
  std::deque<Share> shares;
  for (size_t i = 0; i < threads; ++i) shares.emplace_back(rules, tell);
  WEIR_TRY(join.for_each_key(
      threads, [&](size_t thread, const Join::Group& group) { return shares[thread].visit(group); }));
  Tally tally;
  for (Share& share : shares) tally.merge(share.finish());
  return tally;
}

}  // namespace weir::compare
