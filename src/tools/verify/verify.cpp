#include "tools/verify/verify.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include "base/bytes.hpp"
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
  Version version;         // at the source
  bool is_steady = false;  // the target held the same at the look before
};
using Suspects = std::map<std::string, Suspect, std::less<>>;

struct Look {
  uint64_t compared = 0;
  uint64_t rejected = 0;
  uint64_t unknown = 0;
  Suspects suspects;
  std::array<uint64_t, 3> overflow{};  // faults past `most_suspects`, which are not checked again
};

using Document = Reading::Document;
using State = Document::State;

// A payload is the state, the version and the content.
void write_payload(const Document& document, std::string& payload) {
  payload.assign(1, std::to_underlying(document.state));
  payload.append(reinterpret_cast<const char*>(&document.version), sizeof(Version)).append(document.content);
}

Document read_payload(std::string_view payload) {
  return {{},
          static_cast<State>(payload[0]),
          payload.substr(1 + sizeof(Version)),
          load_unaligned<Version>(&payload[1])};
}

// What the source has for a key at its highest version, where a mapping can have made several documents.
void keep_latest(std::span<const std::string_view> payloads, Version truncated,
                 std::vector<Document>& latest) {
  latest.assign_range(payloads | std::views::transform(read_payload));
  if (latest.empty()) return;
  const Version highest = std::ranges::max(latest, {}, &Document::version).version;
  std::erase_if(latest, [&](const Document& document) {
    return document.version < highest || document.state == State::absent || highest < truncated;
  });
}

class Verifier {
 public:
  Verifier(const pipeline::Definition& converter, const Target& target, pipeline::Workers& workers)
      : reading_(converter, target, workers), target_(target), threads_(workers.size()) {}

  /// At every key, or only at those that were suspect.
  Result<Look> look(const Suspects* only) const {
    compare::Join join;
    Version truncated;
    WEIR_TRY(gather(join, Side::expected, only, truncated));
    WEIR_TRY(gather(join, Side::actual, only, truncated));
    std::vector<Look> shares(threads_);
    WEIR_TRY(join.for_each_key(threads_, [&](size_t thread, const compare::Join::Group& group) {
      judge(group, only, truncated, shares[thread]);
      return Status();
    }));
    Look all;
    for (Look& share : shares) {
      all.compared += share.compared;
      all.rejected += share.rejected;
      all.unknown += share.unknown;
      all.suspects.merge(share.suspects);
      for (size_t fault = 0; fault < all.overflow.size(); ++fault)
        all.overflow[fault] += share.overflow[fault];
    }
    return all;
  }

  Status repair(const Suspects& faults, bool pins) const {
    if (!pins) return reading_.repair(repairs_of(faults), nullptr);
    const Reading::Pins pinned =
        WEIR_TRY(reading_.pin(std::vector<std::string_view>(std::from_range, faults | std::views::keys)));
    const Look since = WEIR_TRY(look(&faults));
    return reading_.repair(repairs_of(since.suspects), &pinned);
  }

 private:
  Status gather(compare::Join& join, Side side, const Suspects* only, Version& truncated) const {
    std::mutex mutex;
    Status failure;
    const Reading::Take take = [&](std::span<const Reading::Document> documents) {
      Status written = join.write([&](compare::Join::Writer& writer) -> Status {
        std::string payload;
        for (const Document& document : documents) {
          if (document.state == State::truncate) {
            const std::scoped_lock lock(mutex);
            truncated = std::max(truncated, document.version);
          } else if (only == nullptr || only->contains(document.key)) {
            write_payload(document, payload);
            WEIR_TRY(writer.add(side, document.key, payload));
          }
        }
        return {};
      });
      const std::scoped_lock lock(mutex);
      if (failure) failure = std::move(written);
    };
    WEIR_TRY(side == Side::expected ? reading_.read_source(take) : reading_.read_target(take));
    return failure;
  }

  static Reading::Repairs repairs_of(const Suspects& faults) {
    Reading::Repairs repairs;
    for (const auto& [key, suspect] : faults)
      repairs.emplace(key, suspect.fault == Fault::extra ? std::nullopt : std::optional(suspect.version));
    return repairs;
  }

  std::optional<Fault> fault_of(std::span<const Document> expected,
                                std::span<const std::string_view> actual) const {
    if (expected.empty() && actual.empty()) return std::nullopt;
    if (expected.empty()) return target_.guarded->ignore_deletes ? std::nullopt : std::optional(Fault::extra);
    if (actual.empty()) return Fault::missing;
    const bool held = std::ranges::any_of(expected, [&](const Document& document) {
      return target_.holds(document.content, read_payload(actual[0]).content, config::fresh_scratch());
    });
    return held ? std::nullopt : std::optional(Fault::different);
  }

  void judge(const compare::Join::Group& group, const Suspects* before, Version truncated, Look& look) const {
    if (group.expected.empty() && reading_.reads_a_topic()) {
      ++look.unknown;
      return;
    }
    thread_local std::vector<Document> expected;
    keep_latest(group.expected, truncated, expected);
    if (std::ranges::contains(expected, State::rejected, &Document::state)) {
      ++look.rejected;
      return;
    }
    look.compared += expected.empty() ? 0 : 1;
    const std::optional<Fault> fault = fault_of(expected, group.actual);
    if (!fault) return;
    if (before == nullptr && look.suspects.size() >= most_suspects / threads_) {
      ++look.overflow[std::to_underlying(*fault)];
      return;
    }
    Suspect suspect{*fault, std::hash<std::string_view>{}(group.actual.empty() ? "" : group.actual[0]),
                    expected.empty() ? Version() : expected[0].version};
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
  Findings findings{.compared = first.compared,
                    .rejected = first.rejected,
                    .unknown = first.unknown,
                    .faults = first.overflow};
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
  WEIR_TRY(verifier.repair(suspects, settings.has_foreign_versions));
  const Look after = WEIR_TRY(verifier.look(&suspects));
  findings.repaired = suspects.size() - std::ranges::count_if(after.suspects, [](const auto& entry) {
                        return entry.second.is_steady;
                      });
  return findings;
}

}  // namespace weir::tools::verify
