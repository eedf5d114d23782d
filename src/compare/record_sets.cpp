#include "compare/record_sets.hpp"

#include <memory>
#include <ranges>

#include "compare/skimmer.hpp"
#include "record/json_reader.hpp"
#include "record/json_text.hpp"

namespace weir::compare {
namespace {

// One thread's share of the keys.
class Share {
 public:
  Share(std::span<const Rule> rules, const Sieve& sieve) : differ_(rules), skimmer_(rules), sieve_(sieve) {}

  Status visit(const Join::Group& group) {
    const bool one_each = group.expected.size() == 1 && group.actual.size() == 1;
    if (one_each && skimmer_.agree(group.expected[0], group.actual[0])) [[likely]] {
      ++tally_.compared;
      return {};
    }
    scratch_.reset();
    WEIR_TRY(parse(group.expected, expected_));
    WEIR_TRY(parse(group.actual, actual_));
    if (one_each) {
      compare(group.key, expected_[0], actual_[0]);
      return {};
    }
    for (const auto [i, j] : differ_.pair_up(expected_, actual_, scratch_)) {
      if (j == Pair::alone) {
        tally_.add(Fault::missing, group.key);
      } else if (i == Pair::alone) {
        const bool is_known = !expected_.empty() || sieve_.has_paired(group.key);
        tally_.add(is_known ? Fault::duplicated : Fault::extra, group.key);
      } else {
        compare(group.key, expected_[i], actual_[j]);
      }
    }
    return {};
  }

  const Tally& finish() {
    tally_.suppressed.assign_range(
        std::views::zip_transform(std::plus(), differ_.suppressed(), skimmer_.suppressed()));
    return tally_;
  }

 private:
  Status parse(std::span<const std::string_view> payloads, std::vector<Value>& bodies) {
    bodies.clear();
    for (const std::string_view payload : payloads)
      bodies.push_back(payload.empty() ? Value() : WEIR_TRY(parse_json(payload, scratch_)));
    return {};
  }

  void compare(std::string_view key, Value expected, Value actual) {
    ++tally_.compared;
    found_.clear();
    differ_.compare(expected, actual, scratch_, found_);
    if (!found_.empty()) tally_.add(found_, key);
  }

  Differ differ_;
  Skimmer skimmer_;
  const Sieve& sieve_;
  Tally tally_;
  Arena scratch_;
  std::vector<Value> expected_;
  std::vector<Value> actual_;
  std::vector<Difference> found_;
};

}  // namespace

std::string_view RecordSets::text_of(Value body, Arena& arena) {
  if (const auto source = body.compact_source()) return *source;
  return body.present() ? json_text(body, arena) : "";
}

Result<Tally> RecordSets::compare(size_t threads) {
  Tally tally;
  WEIR_TRY(sieve_.finish(tally));
  // Each is made on its own thread, so that their counters share no cache line.
  std::vector<std::unique_ptr<Share>> shares(threads);
  WEIR_TRY(join_.for_each_key(threads, [&](size_t thread, const Join::Group& group) {
    if (shares[thread] == nullptr) shares[thread] = std::make_unique<Share>(rules_, sieve_);
    return shares[thread]->visit(group);
  }));
  for (const auto& share : shares) {
    if (share != nullptr) tally.merge(share->finish());
  }
  return tally;
}

}  // namespace weir::compare
