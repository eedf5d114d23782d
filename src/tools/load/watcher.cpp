#include "tools/load/watcher.hpp"

#include <charconv>
#include <cmath>
#include <ranges>

#include "base/text.hpp"
#include "connectors/twins/twin_source.hpp"
#include "record/json_writer.hpp"
#include "record/stamps.hpp"

namespace weir::tools::load {
namespace {

constexpr double most_outputs = 1e9;

uint64_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

// 7 and "7" are the same, because stores and formats turn one into the other.
uint64_t hash_of(Value value, Arena& scratch) {
  thread_local Buffer text;
  text.clear();
  write_raw(value, text, scratch);
  return hash_of(text.view());
}

Result<std::optional<uint64_t>> hash_of(const config::Expression& expression, const Row& row) {
  if (!expression) return std::nullopt;
  const auto text = WEIR_TRY(expression.text(row, config::fresh_scratch()));
  return text.transform([](std::string_view value) { return hash_of(value); });
}

Status add_hashes(const config::Expression& expression, const Row& row, std::vector<uint64_t>& hashes) {
  Arena& scratch = config::fresh_scratch();
  return expression.run(row, scratch, [&](Value value) { hashes.push_back(hash_of(value, scratch)); });
}

// Both the key and the id must agree, so that a loss is not explained away.
uint64_t presumed_key(const Row& event) {
  Arena& scratch = config::fresh_scratch();
  const Value id = event.body.is(Kind::object) ? event.body.get("id", scratch) : Value();
  const std::optional<std::string_view>& key = event.envelope->key;
  if (!key && !id.present()) return hash_of(event.body, scratch);
  return (hash_of(key.value_or("")) * 31) + hash_of(id, scratch);
}

Status add_sequences(const Row& output, std::vector<uint64_t>& sequences) {
  const Header* header = output.envelope->header(test_sequence_header);
  if (header == nullptr) return {};
  for (const auto part : std::views::split(header->value.value_or(""), ',')) {
    const std::string_view digits = trim(std::string_view(part));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), sequences.emplace_back());
    if (error != std::errc{} || end != digits.end())
      return bad_record("its {} is \"{}\", not a number", test_sequence_header, abbreviate(digits, 40));
  }
  return {};
}

bool is_seed(const Row& output, const Flight& flight) {
  if (output.envelope->header(test_sequence_header) != nullptr) return false;
  return test_time_ms(*output.envelope).value_or(INFINITY) <
         static_cast<double>(to_milliseconds(flight.start_since_epoch));
}

}  // namespace

Watcher::Watcher(const Watch& watch, Lane lane) : watch_(watch), lane_(std::move(lane)) {}

Status Watcher::start(const pipeline::Services& services, const std::stop_token& cancel) {
  observer_ = WEIR_TRY(pipeline::Observer::start(watch_.from.spec, services, lane_, "watch " + watch_.name,
                                                 std::bind_front(&Watcher::observe, this)));
  if (observer_ == nullptr) return watch_.from.node.error("{} has no twin that can be watched", watch_.name);
  WEIR_TRY(observer_->await_ready(std::chrono::seconds(30), cancel));
  resolution_ms_ = &observer_->metrics().gauge(connectors::twin_resolution_metric);
  overwrites_ = watch_.key || resolution_ms_->value() > 0;
  return {};
}

Status Watcher::health() {
  if (!observer_->ended()) return {};
  const Status why = observer_->stop();
  return fatal("the twin of {} can no longer be read{}", watch_.name, why ? "" : ": " + why.error().message);
}

void Watcher::open_books(std::span<const Flight> flights, Duration patience) {
  const std::scoped_lock lock(mutex_);
  flights_ = flights;
  ledger_.emplace(flights, patience);
}

void Watcher::close_books() {
  const std::scoped_lock lock(mutex_);
  ledger_.reset();
}

Tally Watcher::tally() const {
  const std::scoped_lock lock(mutex_);
  Tally tally = ledger_ ? ledger_->tally() : Tally();
  tally.resolution = std::chrono::milliseconds(resolution_ms_->value());
  return tally;
}

Result<uint32_t> Watcher::outputs_of(const Row& event) const {
  if (!watch_.expect) return 1;
  const Result<Value> value = watch_.expect.single(event, config::fresh_scratch());
  if (value && value->is(Kind::boolean)) return value->as_boolean() ? 1 : 0;
  const double count = value && value->is(Kind::number) ? value->as_double() : -1;
  if (count >= 0 && count <= most_outputs && count == std::floor(count)) return static_cast<uint32_t>(count);
  return watch_.from.node.error(
      "`expect` must give a whole number, but for event {} it {}", sequence_of(event),
      value ? "gives " + abbreviate(to_json(*value), 60) : "fails: " + value.error().message);
}

Status Watcher::add_keys(const Row& event, std::vector<uint64_t>& keys) const {
  if (watch_.key) return add_hashes(watch_.key, event, keys);
  if (overwrites_) keys.push_back(presumed_key(event));
  return {};
}

Status Watcher::expect(std::span<const Row> events) {
  thread_local std::vector<uint64_t> keys;
  const std::scoped_lock lock(mutex_);
  if (!ledger_) return {};
  for (const Row& event : events) {
    keys.clear();
    const uint32_t outputs = WEIR_TRY(outputs_of(event));
    const Status keyed = outputs == 0 && !watch_.deletes ? Status() : add_keys(event, keys);
    const auto match = outputs == 0 ? std::nullopt : hash_of(watch_.match_sent, event);
    if (!keyed || !match) {
      return watch_.from.node.error("`{}` fails for event {}: {}", keyed ? "match" : "key",
                                    sequence_of(event),
                                    keyed ? match.error().message : keyed.error().message);
    }
    if (watch_.match && outputs > 0 && !*match)
      return watch_.from.node.error("`match` finds nothing in event {}; give `match_sent`",
                                    sequence_of(event));
    ledger_->expect({sequence_of(event), outputs, keys, *match});
  }
  ledger_->tidy(Clock::system().now());
  return {};
}

void Watcher::settle(std::span<const uint64_t> sequences, bool delivered) {
  if (delivered && !overwrites_) return;
  const std::scoped_lock lock(mutex_);
  if (!ledger_) return;
  for (const uint64_t sequence : sequences) {
    if (!delivered) ledger_->withdraw(sequence);
    ledger_->confirm(sequence);
  }
}

void Watcher::observe(Batch& batch) {
  const Instant now = Clock::system().now();
  const std::scoped_lock lock(mutex_);
  if (!ledger_) return;
  const auto take = [&](const Row& output, std::string_view problem) {
    if (test_run_of(*output.envelope).value_or(lane_.run()) != lane_.run() ||
        is_seed(output, flights_.front()))
      return;
    const Status entered = enter(output, now);
    // Every generator sees it, and one counts it.
    if ((entered && problem.empty()) || flights_.front().share.index != 0) return;
    ledger_->counts().add_errors(1, fmt::format("{}: {}", describe(*output.record),
                                                problem.empty() ? entered.error().message : problem));
  };
  for (const Row& output : batch.rows) take(output, {});
  for (const Refusal& refusal : batch.refusals) take(refusal.row, refusal.reason);
  ledger_->tidy(now);
}

Status Watcher::enter(const Row& output, Instant now) {
  thread_local std::vector<uint64_t> events;
  events.clear();
  WEIR_TRY(watch_.match ? add_hashes(watch_.match, output, events) : add_sequences(output, events));
  if (events.empty() && flights_.front().share.index == 0) ++ledger_->counts().unmatched;
  const std::optional<uint64_t> identity = WEIR_TRY(hash_of(watch_.distinct, output));
  const Instant when = WEIR_TRY(time_of(output, now));
  for (const uint64_t& event : events) {
    const bool ours = watch_.match ? ledger_->arrive_matching(event, identity, when)
                                   : ledger_->arrive(event, identity, when);
    if (ours && &event == events.data()) ++ledger_->counts().outputs;
  }
  return {};
}

Result<Instant> Watcher::time_of(const Row& output, Instant now) const {
  if (!watch_.time) return now;
  const Value time = WEIR_TRY(watch_.time.single(output, config::fresh_scratch()));
  const double epoch_ms = time.is(Kind::number) ? time.as_double() : -1;
  if (std::isnan(epoch_ms) || epoch_ms < 0 || epoch_ms > 5e12)
    return bad_record("`time` gives {}, not epoch milliseconds", abbreviate(to_json(time), 60));
  // A whole millisecond stands for all of it, or a quick output would seem to come before its event.
  const double latest_ms = epoch_ms == std::floor(epoch_ms) ? epoch_ms + 1 : epoch_ms;
  const Flight& flight = flights_.front();
  return flight.start + (Duration(static_cast<int64_t>(latest_ms * 1e6)) - flight.start_since_epoch);
}

}  // namespace weir::tools::load
