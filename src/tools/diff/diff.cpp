#include "tools/diff/diff.hpp"

#include <thread>

#include "compare/record_sets.hpp"
#include "pipeline/snapshot.hpp"
#include "record/keep.hpp"
#include "verdict/comparison.hpp"
#include "verdict/unreadable.hpp"

namespace weir::tools::diff {
namespace {

using compare::KeyedText;
using compare::RecordSets;
using compare::Side;

// The key is that of the record as it was read.
Status add_row(const Request& request, const Row& row, Arena& arena, std::vector<KeyedText>& records) {
  Arena& scratch = config::fresh_scratch();
  const auto found = WEIR_TRY(request.key.text(row, scratch));
  if (!found) [[unlikely]]
    return bad_record("it has no key: {} is null", request.key.source());
  const std::string_view key = arena.copy(*found);
  const auto add = [&](Value body) { records.push_back({key, RecordSets::text_of(body, arena)}); };
  if (request.map && row.body.present()) {
    Keeper keeper(arena, scratch);
    return request.map.run(row, scratch, [&](Value output) { add(keeper.keep(output)); });
  }
  add(row.body);
  return {};
}

Status add_batch(const Request& request, Side side, Batch& batch, RecordSets& sets) {
  std::vector<KeyedText> records;
  records.reserve(batch.rows.size());
  const Arena::Mark mark = batch.arena().mark();
  size_t held_bytes = batch.arena().size();
  for (const Row& row : batch.rows) {
    const size_t earlier = records.size();
    if (Status added = add_row(request, row, batch.arena(), records); !added) [[unlikely]] {
      records.resize(earlier);
      batch.refuse(row, std::move(added.error().message));
    }
    if (!Batch::grown_large(batch.arena().size() - held_bytes)) continue;
    WEIR_TRY(sets.add(side, std::exchange(records, {})));
    batch.arena().rewind(mark);
    held_bytes = batch.arena().size();
  }
  return sets.add(side, records);
}

// The side that is ahead finds fewer partners, so it has less to do and gets further ahead, until it ends and
// leaves its core idle.
class Pace {
 public:
  void keep(Side side, size_t records) {
    constexpr uint64_t longest_lead = 10'000;
    const uint64_t own = counts_.at(std::to_underlying(side)) += records;
    if (!has_ended_ && own > counts_.at(1 - std::to_underlying(side)) + longest_lead)
      std::this_thread::sleep_for(std::chrono::microseconds(50));
  }

  void end() { has_ended_ = true; }

 private:
  std::array<std::atomic<uint64_t>, 2> counts_{};
  std::atomic<bool> has_ended_ = false;
};

Status read_both(const Request& request, RecordSets& sets, verdict::Unreadable& unreadable) {
  // Each source's own thread works as well.
  pipeline::Workers helpers(request.threads - std::min(request.threads, request.sources.size()));
  std::stop_source stop;
  Pace pace;
  const auto read = [&](Side side) {
    const auto on_batch = [&](Batch& batch) {
      Status added = add_batch(request, side, batch, sets);
      unreadable.add(batch.refusals);
      pace.keep(side, batch.rows.size());
      return added;
    };
    Status status = pipeline::read_snapshot(request.sources.at(std::to_underlying(side)), on_batch,
                                            stop.get_token(), &helpers);
    pace.end();
    if (!status) stop.request_stop();
    return status;
  };
  Status expected;
  Status actual;
  {
    const std::jthread first([&] { expected = read(Side::expected); });
    const std::jthread second([&] { actual = read(Side::actual); });
  }
  return expected ? actual : expected;
}

}  // namespace

Result<verdict::Report> run(const Request& request) {
  const config::Url& expected = request.sources[0]->url;
  const config::Url& actual = request.sources[1]->url;
  if (expected.path == "-" && actual.path == "-") return config_error("only one side can be standard input");
  for (const auto& source : request.sources) {
    if (!source->bounded())
      return config_error("{} has no end, so it cannot be compared; record it first", source->url.shown);
  }
  RecordSets sets(request.rules, request.memory_bytes);
  verdict::Unreadable unreadable;
  WEIR_TRY(read_both(request, sets, unreadable));
  const compare::Tally tally = WEIR_TRY(sets.compare(request.threads));

  verdict::Report report{.kind = "diff", .name = fmt::format("{} and {}", expected.shown, actual.shown)};
  verdict::add_comparison(report, tally, request.rules, "record");
  unreadable.add_to(report);
  return report;
}

}  // namespace weir::tools::diff
