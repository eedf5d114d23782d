#include "tools/mirror/events.hpp"

#include <algorithm>
#include <random>

#include "base/log.hpp"
#include "base/time_text.hpp"
#include "formats/lines.hpp"
#include "pipeline/recording.hpp"
#include "pipeline/reservoir.hpp"
#include "pipeline/snapshot.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"
#include "state/mirror_jobs.hpp"

namespace weir::tools::mirror {
namespace {

constexpr uint64_t sample_seed = 1;

Value or_null(Value value) { return value.present() ? value : Value::null(); }

void write_event(const Row& event, Buffer& line, Arena& scratch) {
  const Origin& origin = *event.record->origin;
  const std::optional<int64_t> time = event.envelope->event_time_ms;
  const std::array parts{
      Value::string_or_bytes(origin.name),          Value::string(origin.position_name),
      Value::integer(event.record->position),       or_null(origin.details),
      time ? Value::integer(*time) : Value::null(), pipeline::make_recording(event, scratch)};
  write_json(Value::array(parts), line, scratch);
}

Result<int64_t> time_of(const Plan& plan, const Row& event, Arena& scratch) {
  if (!plan.time) {
    if (event.envelope->event_time_ms) return *event.envelope->event_time_ms;
    return config_error(
        "{} gives its events no time; for `since` and `until`, name one, as in `time: .createdAt`",
        plan.source->url.shown);
  }
  const Value time = WEIR_TRY(plan.time.single(event, scratch));
  if (time.is(Kind::number)) return static_cast<int64_t>(std::clamp(time.as_double(), -1e18, 1e18));
  if (const auto parsed = time.is(Kind::string) ? parse_time(time.text(scratch)) : std::nullopt)
    return parsed->epoch_ms();
  return bad_record("its time, {}, is neither ISO 8601 nor epoch milliseconds",
                    abbreviate(to_json(time), 50));
}

Result<bool> is_wanted(const Plan& plan, const Row& event) {
  if (test_run_of(*event.envelope)) return false;
  if (plan.since || plan.until) {
    const int64_t time = WEIR_TRY(time_of(plan, event, config::fresh_scratch()));
    if ((plan.since && time < plan.since->epoch_ms) || (plan.until && time >= plan.until->epoch_ms))
      return false;
  }
  if (!plan.types.empty() && !std::ranges::contains(plan.types, type_of(plan, event))) return false;
  return plan.filter ? plan.filter.test(event, config::fresh_scratch()) : true;
}

class Chooser {
 public:
  Chooser(const Plan& plan, TurnWriter& turns) : plan_(plan), turns_(turns) {
    if (plan.sample && !plan.sample->is_percentage)
      reservoir_.emplace(static_cast<size_t>(std::min(plan.sample->amount, 1e15)), sample_seed);
  }

  bool has_enough() const { return chosen_ == plan_.limit; }
  uint64_t chosen() const { return chosen_; }

  Status offer(const Row& event) {
    if (!WEIR_TRY(is_wanted(plan_, event))) return {};
    if (plan_.sample && !reservoir_ && !std::bernoulli_distribution(plan_.sample->amount / 100)(random_))
      return {};
    scratch_.reset();
    WEIR_TRY(amended(plan_, event, {"trial", side_names[0], 1}, scratch_));
    ++chosen_;
    const std::optional<size_t> slot = reservoir_ ? reservoir_->place() : std::nullopt;
    if (reservoir_ && !slot) return {};
    line_.clear();
    write_event(event, line_, scratch_);
    if (!slot) return turns_.add(line_.view());
    sample_.resize(std::max(sample_.size(), *slot + 1));
    sample_[*slot] = {chosen_, std::string(line_.view())};
    return {};
  }

  Status finish() {
    std::ranges::sort(sample_);
    for (const auto& [number, line] : sample_) WEIR_TRY(turns_.add(line));
    return {};
  }

 private:
  const Plan& plan_;
  TurnWriter& turns_;
  uint64_t chosen_ = 0;
  std::mt19937_64 random_{sample_seed};  // NOLINT(bugprone-random-generator-seed): a rerun samples alike
  std::optional<pipeline::Reservoir> reservoir_;
  std::vector<std::pair<uint64_t, std::string>> sample_;
  Arena scratch_;
  Buffer line_;
};

std::string label(const config::Expression& expression, const Row& event) {
  constexpr size_t longest = 200;
  const std::string_view text =
      expression.text(event, config::fresh_scratch()).value_or(std::nullopt).value_or("");
  return abbreviate(is_utf8(text) ? std::string(text) : printable(text), longest);
}

}  // namespace

Status TurnWriter::add(std::string_view line) {
  constexpr int64_t smallest_turn = 20;
  constexpr int64_t largest_turn = 2000;
  constexpr size_t most_bytes = size_t{2} << 20;
  lines_.append(line);
  lines_.push_back('\n');
  if (++events_ - saved_ >= std::clamp(saved_ / 8, smallest_turn, largest_turn) || lines_.size() > most_bytes)
    WEIR_TRY(finish());
  return {};
}

Result<int64_t> TurnWriter::finish() {
  if (!lines_.empty()) WEIR_TRY(state::add_mirror_turn(store_, run_, turns_++, lines_.view()));
  lines_.clear();
  return saved_ = events_;
}

Status choose_events(const Plan& plan, TurnWriter& turns, verdict::Unreadable& unreadable,
                     const std::stop_token& cancel) {
  Chooser chooser(plan, turns);
  std::stop_source stop;
  const std::stop_callback on_cancel(cancel, [&] { stop.request_stop(); });
  log::Throttle throttle;
  throttle.allows();
  const auto on_batch = [&](Batch& batch) -> Status {
    pipeline::restore_recordings(batch);
    for (const Row& event : batch.rows) {
      Status offered = chooser.offer(event);
      if (!offered && offered.error().kind != ErrorKind::bad_record) return offered;
      if (!offered) batch.refuse(event, std::move(offered.error().message));
      if (!chooser.has_enough()) continue;
      std::erase_if(batch.refusals,
                    [&](const Refusal& later) { return later.row.record->index > event.record->index; });
      stop.request_stop();
      break;
    }
    unreadable.add(batch.refusals);
    if (throttle.allows()) log::info("chose {} so far", counted(chooser.chosen(), "event"));
    return {};
  };
  WEIR_TRY(pipeline::read_snapshot(plan.source, on_batch, stop.get_token()));
  return cancel.stop_requested() ? fatal("interrupted") : chooser.finish();
}

Result<Batch> read_events(std::string_view lines) {
  Batch batch;
  Arena& arena = batch.arena();
  batch.input().append(lines);
  batch.input().terminate();
  JsonReader reader(batch.input(), arena);
  for (std::string_view rest = batch.input().view(); !rest.empty();) {
    const std::string_view line = formats::take_line(rest);
    const std::span<const Value> parts = WEIR_TRY(reader.read(line)).elements(arena);
    const Origin* origin = arena.make(
        Origin{parts[0].text(arena), parts[1].text(arena), parts[3].truthy() ? parts[3] : Value()});
    Row event = WEIR_TRY(pipeline::restore_recording(
        batch.make_row(parts[5], line, origin, parts[2].parsed_number().as_integer()), arena));
    Envelope* envelope = arena.make(*event.envelope);
    if (parts[4].truthy()) envelope->event_time_ms = parts[4].parsed_number().as_integer();
    if (!event.body.present() && !envelope->variables.present()) envelope->operation = Operation::erase;
    batch.rows.push_back({event.body, event.record, envelope});
  }
  return batch;
}

Result<Row> amended(const Plan& plan, const Row& event, const Occasion& occasion, Arena& arena) {
  if (!plan.amend.program || !event.body.present()) return event;
  const std::array variables{
      Member{Value::plain_string("run"), Value::string(occasion.run)},
      Member{Value::plain_string("side"), Value::string(occasion.side)},
      Member{Value::plain_string("pass"), Value::integer(static_cast<int64_t>(occasion.pass))}};
  Envelope envelope = *event.envelope;
  envelope.variables = Value::object(variables);
  Arena& scratch = config::fresh_scratch();
  Keeper keeper(arena, scratch);
  Value body;
  size_t outputs = 0;
  const Status ran =
      plan.amend.program.run({event.body, event.record, &envelope}, scratch, [&](Value output) {
        if (outputs++ == 0) body = keeper.keep(output);
      });
  if (!ran) return within("amend", ran.error());
  if (outputs != 1) return bad_record("amend yields {} where one is expected", counted(outputs, "value"));
  return Row{body, event.record, event.envelope};
}

std::string type_of(const Plan& plan, const Row& event) { return label(plan.type, event); }

std::string key_of(const Plan& plan, const Row& event) {
  std::string key = label(plan.key, event);
  return key.empty() ? describe(*event.record) : key;
}

}  // namespace weir::tools::mirror
