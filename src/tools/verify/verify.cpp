#include "tools/verify/verify.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "compare/join.hpp"

namespace weir::tools::verify {
namespace {

using compare::Side;

constexpr size_t most_suspects = 1'000'000;
constexpr size_t most_examples = 20;
constexpr int most_rechecks = 3;

struct Suspect {
  Fault fault;
  size_t stored_hash;
  bool is_steady = false;  // the target held the same at the look before
};
using Suspects = std::map<std::string, Suspect, std::less<>>;

struct Look {
  uint64_t compared = 0;
  uint64_t rejected = 0;
  Suspects suspects;
  std::array<uint64_t, 3> overflow{};  // faults past `most_suspects`, which are not checked again
};

// A payload is a mark and then the content.
constexpr char known = '+';
constexpr char rejected = '?';

class Verifier {
 public:
  Verifier(const pipeline::Definition& converter, const Target& target, pipeline::Workers& workers)
      : reading_(converter, target, workers), target_(target), threads_(workers.size()) {}

  /// At every key, or only at those that were suspect.
  Result<Look> look(const Suspects* only) const {
    compare::Join join;
    WEIR_TRY(gather(join, Side::expected, only));
    WEIR_TRY(gather(join, Side::actual, only));
    std::vector<Look> shares(threads_);
    WEIR_TRY(join.for_each_key(threads_, [&](size_t thread, const compare::Join::Group& group) {
      judge(group, only, shares[thread]);
      return Status();
    }));
    Look all;
    for (Look& share : shares) {
      all.compared += share.compared;
      all.rejected += share.rejected;
      all.suspects.merge(share.suspects);
      for (size_t fault = 0; fault < all.overflow.size(); ++fault)
        all.overflow[fault] += share.overflow[fault];
    }
    return all;
  }

  Status repair(const Suspects& faults) const {
    std::mutex mutex;
    Suspects unseen = faults;
    const auto wanted = [&](std::string_view key) {
      if (!faults.contains(key)) return false;
      const std::scoped_lock lock(mutex);
      unseen.erase(std::string(key));
      return true;
    };
    return reading_.repair(wanted, [&] {
      std::vector<std::string_view> keys;
      for (const auto& [key, suspect] : unseen) {
        if (suspect.fault == Fault::extra) keys.push_back(key);
      }
      return keys;
    });
  }

 private:
  Status gather(compare::Join& join, Side side, const Suspects* only) const {
    std::mutex mutex;
    Status failure;
    const Reading::Take take = [&](std::span<const Reading::Document> documents) {
      Status written = join.write([&](compare::Join::Writer& writer) -> Status {
        std::string payload;
        for (const auto& [key, content] : documents) {
          if (only != nullptr && !only->contains(key)) continue;
          payload.assign(1, content ? known : rejected).append(content.value_or(""));
          WEIR_TRY(writer.add(side, key, payload));
        }
        return {};
      });
      const std::scoped_lock lock(mutex);
      if (failure) failure = std::move(written);
    };
    WEIR_TRY(side == Side::expected ? reading_.read_source(take) : reading_.read_target(take));
    return failure;
  }

  std::optional<Fault> fault_of(const compare::Join::Group& group) const {
    if (group.expected.empty())
      return target_.guarded->ignore_deletes ? std::nullopt : std::optional(Fault::extra);
    if (group.actual.empty()) return Fault::missing;
    const bool held = std::ranges::any_of(group.expected, [&](std::string_view expected) {
      return target_.holds(expected.substr(1), group.actual[0].substr(1), config::fresh_scratch());
    });
    return held ? std::nullopt : std::optional(Fault::different);
  }

  void judge(const compare::Join::Group& group, const Suspects* before, Look& look) const {
    if (!group.expected.empty() && group.expected[0].starts_with(rejected)) {
      ++look.rejected;
      return;
    }
    look.compared += group.expected.empty() ? 0 : 1;
    const std::optional<Fault> fault = fault_of(group);
    if (!fault) return;
    if (before == nullptr && look.suspects.size() >= most_suspects / threads_) {
      ++look.overflow[std::to_underlying(*fault)];
      return;
    }
    Suspect suspect{*fault, std::hash<std::string_view>{}(group.actual.empty() ? "" : group.actual[0])};
    suspect.is_steady =
        before != nullptr && before->find(group.key)->second.stored_hash == suspect.stored_hash;
    look.suspects.emplace(group.key, suspect);
  }

  Reading reading_;
  const Target& target_;
  size_t threads_;
};

}  // namespace

Result<Findings> verify(const pipeline::Definition& converter, const Target& target, const Settings& settings,
                        pipeline::Workers& workers) {
  const Verifier verifier(converter, target, workers);
  Look first = WEIR_TRY(verifier.look(nullptr));
  Findings findings{.compared = first.compared, .rejected = first.rejected, .faults = first.overflow};
  Suspects suspects = std::move(first.suspects);
  const auto is_moving = [](const auto& entry) { return !entry.second.is_steady; };
  for (int again = 0; again < most_rechecks && std::ranges::any_of(suspects, is_moving); ++again) {
    sleep_for(settings.settle, {});
    suspects = WEIR_TRY(verifier.look(&suspects)).suspects;
  }
  findings.in_flight = std::erase_if(suspects, is_moving);
  for (const auto& [key, suspect] : suspects) {
    ++findings.faults[std::to_underlying(suspect.fault)];
    if (findings.examples.size() < most_examples) findings.examples.emplace_back(suspect.fault, key);
  }
  if (!settings.repair || suspects.empty()) return findings;
  WEIR_TRY(verifier.repair(suspects));
  const Look after = WEIR_TRY(verifier.look(&suspects));
  findings.repaired = suspects.size() - std::ranges::count_if(after.suspects, [](const auto& entry) {
                        return entry.second.is_steady;
                      });
  return findings;
}

}  // namespace weir::tools::verify
