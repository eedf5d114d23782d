#include "tools/load/events.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "pipeline/observer.hpp"
#include "pipeline/recording.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"
#include "record/stamps.hpp"

namespace weir::tools::load {
namespace {

constexpr size_t largest_sample_bytes = size_t{2} << 30;
constexpr Origin generator{"the generator", "event"};

bool is_stamp(const Header& header) {
  return std::ranges::any_of(std::array{test_run_header, test_time_header, test_sequence_header},
                             [&](std::string_view name) { return equals_ignoring_case(header.name, name); });
}

// A test event is new: it has no stamps of an earlier run, and neither the time nor the version of its model.
Row as_model(Row row, Arena& arena) {
  if (row.envelope == &no_envelope) return row;
  std::vector<Header> headers(std::from_range, row.envelope->headers);
  std::erase_if(headers, is_stamp);
  row.envelope = arena.make(Envelope{.key = row.envelope->key,
                                     .headers = arena.copy<Header>(headers),
                                     .variables = row.envelope->variables,
                                     .operation = row.envelope->operation});
  return row;
}

}  // namespace

Result<Events> Events::load(const Traffic& traffic, const std::string& run,
                            const pipeline::Services& services) {
  Events events;
  events.traffic_ = &traffic;
  events.run_ = run;
  if (traffic.events) {
    WEIR_TRY(events.read_sample(*traffic.events, services));
  } else {
    events.sample_->rows.push_back({Value::null(), nullptr, &no_envelope});
  }
  WEIR_TRY(events.measure());
  return events;
}

Status Events::read_sample(const Observed& source, const pipeline::Services& services) {
  Status problem;
  std::stop_source failed;
  size_t bytes = 0;
  const auto keep = [&](Batch& batch) {
    pipeline::restore_recordings(batch);
    bytes += batch.bytes();
    if (problem && !batch.refusals.empty()) {
      problem = config_error("{}: {}", describe(*batch.refusals[0].row.record), batch.refusals[0].reason);
    } else if (problem && bytes > largest_sample_bytes) {
      problem = source.node.error("these events take over {} of memory; take a sample with `weir record`",
                                  format_size(largest_sample_bytes));
    }
    if (!problem) return static_cast<void>(failed.request_stop());
    for (const Row& row : batch.rows) sample_->rows.push_back(as_model(row, batch.arena()));
    sample_->memory.push_back(batch.split({}));
  };
  const auto reader =
      WEIR_TRY(pipeline::Observer::start(source.spec, services, Lane::production(), "events", keep));
  const Status ended = reader->await_end(failed.get_token());
  const Status read = reader->stop().and_then([&] { return ended; });
  WEIR_TRY(problem);
  if (read && sample_->rows.empty()) return source.node.error("{} holds no events", source.spec->url.shown);
  return read;
}

Status Events::measure() {
  const size_t count = std::clamp<size_t>(sample_size(), 100, 1000);
  size_t bytes = 0;
  Buffer json;
  for (size_t index = 0; index < count; ++index) {
    Batch batch;
    json.clear();
    write_raw(WEIR_TRY(make(index, index + 1, {}, batch)).body, json, batch.arena());
    bytes += json.size() + 1;
  }
  bytes_each_ = static_cast<double>(bytes) / static_cast<double>(count);
  return {};
}

Events Events::only(const Row& event) const {
  Events fixed = *this;
  fixed.sample_ = std::make_shared<Sample>();
  fixed.sample_->rows = {event};
  fixed.transforms_ = false;
  return fixed;
}

Result<Row> Events::make(uint64_t index, uint64_t sequence, std::span<const Header> stamps,
                         Batch& batch) const {
  const Row& model = sample_->rows[index % sample_->rows.size()];
  Arena& arena = batch.arena();
  Envelope& envelope = *arena.make(*model.envelope);
  const std::span headers(arena.allocate<Header>(envelope.headers.size() + stamps.size()),
                          envelope.headers.size() + stamps.size());
  std::ranges::copy(stamps, std::ranges::copy(envelope.headers, headers.begin()).out);
  envelope.headers = headers;
  envelope.variables = variables_of(*model.envelope, sequence, arena);
  Row row = batch.make_row(model.body, {}, &generator, static_cast<int64_t>(sequence), &envelope);
  if (const Status made = transforms_ ? transform(row, envelope, arena) : Status(); !made) {
    return traffic_->to.spec->url.node.error(
        "event {}{} cannot be made: {}", sequence,
        model.record == nullptr ? "" : ", from " + describe(*model.record) + ",", made.error().message);
  }
  return row;
}

Value Events::variables_of(const Envelope& recorded, uint64_t sequence, Arena& arena) const {
  const Value request = recorded.variables.present() ? recorded.variables.get("request", arena) : Value();
  const std::array members{Member{Value::plain_string("seq"), Value::integer(static_cast<int64_t>(sequence))},
                           Member{Value::plain_string("run"), Value::string(run_)},
                           Member{Value::plain_string("send"), Value::string(traffic_->name)},
                           Member{Value::plain_string("request"), request}};
  return Value::object(arena.copy(std::span<const Member>(members).first(request.present() ? 4 : 3)));
}

Status Events::transform(Row& row, Envelope& envelope, Arena& arena) const {
  if (traffic_->map && row.body.present()) {
    Arena& scratch = config::fresh_scratch();
    size_t outputs = 0;
    const Row model = row;
    WEIR_TRY(traffic_->map.run(model, scratch, [&](Value output) {
      if (outputs++ == 0) row.body = Keeper(arena, scratch).keep(output);
    }));
    if (outputs != 1)
      return bad_record("`map` yields {} where a rate needs exactly one", counted(outputs, "value"));
  }
  if (traffic_->key) {
    const auto key = WEIR_TRY(traffic_->key.text(row, config::fresh_scratch()));
    envelope.key = key ? std::optional(arena.copy(*key)) : std::nullopt;
  }
  return {};
}

}  // namespace weir::tools::load
