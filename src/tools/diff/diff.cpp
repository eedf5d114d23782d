#include "tools/diff/diff.hpp"

#include <thread>

#include "compare/record_sets.hpp"
#include "pipeline/snapshot.hpp"
#include "record/keep.hpp"
#include "verdict/comparison.hpp"
#include "verdict/unreadable.hpp"

namespace weir::tools::diff {
namespace {

using compare::Join;
using compare::Side;

// The key is that of the record as it was read.
Status add_row(const Request& request, Side side, const Row& row, Join::Writer& writer) {
  Arena& scratch = config::fresh_scratch();
  const auto key = WEIR_TRY(request.key.text(row, scratch));
  if (!key) [[unlikely]]
    return bad_record("it has no key: {} is null", request.key.source());
  if (!request.map || !row.body.present()) return compare::add_record(writer, side, *key, row.body, scratch);
  std::vector<Value> outputs;
  Keeper keeper(scratch, scratch);
  WEIR_TRY(request.map.run(row, scratch, [&](Value output) { outputs.push_back(keeper.keep(output)); }));
  for (const Value output : outputs) WEIR_TRY(compare::add_record(writer, side, *key, output, scratch));
  return {};
}

Status add_batch(const Request& request, Side side, Batch& batch, Join::Writer& writer) {
  for (const Row& row : batch.rows) {
    Status added = add_row(request, side, row, writer);
    if (added) [[likely]]
      continue;
    if (added.error().kind != ErrorKind::bad_record) return added;
    batch.refuse(row, std::move(added.error().message));
  }
  return {};
}

Status read_both(const Request& request, Join& join, verdict::Unreadable& unreadable) {
  // Each source's own thread works as well.
  pipeline::Workers helpers(request.threads - std::min(request.threads, request.sources.size()));
  std::stop_source stop;
  const auto read = [&](Side side) {
    const auto on_batch = [&](Batch& batch) {
      Status added =
          join.write([&](Join::Writer& writer) { return add_batch(request, side, batch, writer); });
      unreadable.add(batch.refusals);
      return added;
    };
    Status status = pipeline::read_snapshot(request.sources.at(std::to_underlying(side)), on_batch,
                                            stop.get_token(), &helpers);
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
  Join join(request.memory_bytes);
  verdict::Unreadable unreadable;
  WEIR_TRY(read_both(request, join, unreadable));
  const compare::Tally tally = WEIR_TRY(compare::compare_sets(join, request.rules, request.threads));

  verdict::Report report{.kind = "diff", .name = fmt::format("{} and {}", expected.shown, actual.shown)};
  verdict::add_comparison(report, tally, request.rules, "record");
  unreadable.add_to(report);
  return report;
}

}  // namespace weir::tools::diff
