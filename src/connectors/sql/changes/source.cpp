// A group's slot is made before its snapshot, and confirms nothing until the snapshot has been delivered and
// the target swept. If that is cut short, the next reader takes another snapshot, at a later version, but
// still streams from the slot's start: that is how it learns of the rows that only the first one had.
#include "connectors/sql/changes/source.hpp"

#include <charconv>

#include "base/log.hpp"
#include "base/text.hpp"
#include "connectors/sql/changes/change_stream.hpp"
#include "connectors/sql/changes/slots.hpp"
#include "connectors/stores/room.hpp"
#include "record/position_tracker.hpp"

namespace weir::connectors {
namespace {

using namespace std::chrono_literals;
using Purpose = ChangeRequest::Purpose;
using Form = ChangeBatch::Change::Form;

constexpr metrics::Name slot_lag_metric{"weir_slot_lag_bytes",
                                        "Log that PostgreSQL has written and the reader has not confirmed."};

ReaderName reader_name(const config::Url& url, const ChangeRequest& request, const FollowedTable& table,
                       const Context& context) {
  return {
      stable_hash(fmt::format("{} {} {}", database_address(url, table.name()), table.oid(), request.targets)),
      stable_hash(fmt::format("{} {} {}", url.path, table.name(), context.pipeline)),
      stable_hash(request.options.group)};
}

/// All that lasts as long as the connections do.
struct Reading {
  Reading(FollowedTable opened, ReaderName name, std::string origin)
      : table(std::move(opened)), reader(name), slots(table.connection(), name), batch(std::move(origin)) {}

  FollowedTable table;
  ReaderName reader;
  Slots slots;
  ChangeBatch batch;
  Slot slot;
  std::unique_ptr<sql::PostgresConnection> replication;  // that of a temporary slot, until it streams
  std::optional<ChangeStream> stream;
  PositionTracker<uint64_t> delivered;
  uint64_t tracked = 0;
  uint64_t confirmed = 0;
  uint64_t snapshot_end = 0;                       // 0 once the rebuild is over
  std::optional<PositionTracker<uint64_t>> sweep;  // once it has been sent
  Instant next_chores;
};

class PostgresChangeSource final : public Source {
 public:
  PostgresChangeSource(config::Url url, std::string table, Duration timeout, ChangeRequest request,
                       const Context& context)
      : url_(std::move(url)),
        table_(std::move(table)),
        timeout_(timeout),
        request_(std::move(request)),
        context_(context),
        name_(database_address(url_, table_)),
        lag_(context.metrics.gauge(slot_lag_metric)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read(inlet, stop);
    if (status || stop.stop_requested()) return {};
    reading_.reset();
    // Another snapshot would repeat the rows that have been given.
    const bool is_final = request_.purpose == Purpose::snapshot;
    if (is_final || status.error().kind == ErrorKind::bad_record) status.error().kind = ErrorKind::fatal;
    return within(name_, std::move(status).error());
  }

  Status close(const std::stop_token& deadline) override {
    if (!reading_ || !reading_->stream) return {};
    ChangeStream& stream = *reading_->stream;
    const Status ended = stream.end(position_to_confirm(), deadline);
    if (!ended) log::warning("{}: {}; the last changes will be read again", name_, ended.error().message);
    return {};
  }

 private:
  Status read(Inlet& inlet, const std::stop_token& stop) {
    auto table = WEIR_TRY(FollowedTable::open(url_, table_, timeout_, stop));
    const ReaderName reader = reader_name(url_, request_, table, context_);
    reading_ = std::make_unique<Reading>(std::move(table), reader, name_);
    Reading& reading = *reading_;
    if (request_.purpose == Purpose::snapshot) {
      reading.slot.generation = request_.generation;
      return take_snapshot(inlet, stop);
    }
    if (request_.purpose == Purpose::follow) {
      WEIR_TRY(await_turn(inlet, stop));
      if (!WEIR_TRY(find_slot())) WEIR_TRY(take_snapshot(inlet, stop));
    }
    if (request_.purpose != Purpose::follow) WEIR_TRY(reading.table.publish());
    if (request_.purpose == Purpose::peek) WEIR_TRY(take_snapshot(inlet, stop));
    WEIR_TRY(start_stream(stop));
    inlet.ready();
    while (!stop.stop_requested()) WEIR_TRY(read_some(inlet, stop));
    return {};
  }

  Result<std::unique_ptr<sql::PostgresConnection>> connect_for_replication(
      const std::stop_token& stop) const {
    return sql::connect_postgres(
        fmt::format("postgres{}{}replication=database", url_.text.substr(url_.scheme.size()),
                    url_.text.contains('?') ? '&' : '?'),
        timeout_, stop);
  }

  Status await_turn(Inlet& inlet, const std::stop_token& stop) {
    for (was_standby_ = false; !WEIR_TRY(reading_->slots.try_lock()); was_standby_ = true) {
      if (!was_standby_) {
        log::info("{}: another reader has this group; waiting as its standby", context_.pipeline);
        inlet.ready();
      }
      if (!sleep_for(200ms, stop)) return unavailable("cancelled");
    }
    if (was_standby_) log::info("{}: taking over as the group's reader", context_.pipeline);
    return {};
  }

  // Returns whether the group's snapshot has been delivered. The slot has no name if it must be made anew.
  Result<bool> find_slot() {
    Reading& reading = *reading_;
    const bool newly_published = WEIR_TRY(reading.table.publish());
    std::optional<Slot> own;
    std::optional<Slot> later;
    for (const Slot& slot : WEIR_TRY(reading.slots.list())) {
      if (slot.reader.converter != reading.reader.converter) continue;
      later.reset();
      (reading.slots.is_own(slot) ? own : later) = slot;
    }
    // Going back to a group is meant only if it is started afresh once the later one has been stopped.
    const bool has_run = own || WEIR_TRY(context_.positions.load(group_key()));
    if (later && (has_read_ || was_standby_ || (has_run && later->in_use))) {
      if (own) WEIR_TRY(reading.slots.drop(*own));
      return fatal(
          "another group has rebuilt the target, through the slot {}; to go back to this one, stop that one "
          "first",
          later->name);
    }
    if (!own) return false;
    const uint64_t saved = WEIR_TRY(saved_position(*own));
    std::string_view trouble;
    if (later) trouble = "another group has written the target since";
    if (own->lost) trouble = "the server has removed changes that it had not read";
    if (newly_published) trouble = "its publication was dropped";
    // The server would start at the later of the two without a word.
    if (saved != 0 && own->confirmed > saved && !was_standby_) trouble = "something else has moved it on";
    if (!trouble.empty()) {
      log::warning("{}: the slot {} cannot be resumed, as {}; rebuilding", context_.pipeline, own->name,
                   trouble);
      return false;
    }
    reading.slot = *own;
    return saved != 0 || own->confirmed > own->start;
  }

  std::string group_key() const {
    return fmt::format("group {} {}", reading_->reader.converter, request_.options.group);
  }

  Result<uint64_t> saved_position(const Slot& slot) const {
    const std::string text = WEIR_TRY(context_.positions.load(slot.name)).value_or("");
    uint64_t position = 0;
    std::from_chars(text.data(), text.data() + text.size(), position);
    return position;
  }

  Status begin_snapshot(const std::stop_token& stop) {
    Reading& reading = *reading_;
    auto replication = WEIR_TRY(connect_for_replication(stop));
    const TemporarySlot temporary = WEIR_TRY(TemporarySlot::create(*replication));
    sql::Connection& connection = reading.table.connection();
    if (request_.purpose == Purpose::follow) {
      if (reading.slot.name.empty())
        reading.slot = WEIR_TRY(reading.slots.keep(temporary, request_.options.group));
      has_read_ = true;
      WEIR_TRY(context_.positions.save(group_key(), reading.slot.name));
      WEIR_TRY(reading.slots.drop_older(reading.slot));
      // So that the stream gets past the snapshot even if nobody else writes.
      WEIR_TRY(connection.script("SELECT pg_logical_emit_message(true, 'weir', '')"));
      log::info("{}: reading a snapshot of {}, for the slot {}", context_.pipeline, name_, reading.slot.name);
    }
    reading.snapshot_end = temporary.start;
    if (request_.purpose == Purpose::peek) {
      reading.slot = {.name = temporary.name, .confirmed = temporary.start};
      reading.replication = std::move(replication);
    }
    return connection.script(
        fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '{}'",
                    temporary.snapshot));
  }

  Status take_snapshot(Inlet& inlet, const std::stop_token& stop) {
    WEIR_TRY(begin_snapshot(stop));
    inlet.ready();
    Reading& reading = *reading_;
    const ChangeBatch::Layout layout = WEIR_TRY(reading.table.describe());
    const ChangeBatch::Change row{Form::line, make_version(reading.slot.generation, reading.snapshot_end, 0),
                                  reading.snapshot_end};
    const size_t most_rows = request_.options.snapshot_batch_rows();
    Instant since = context_.clock.now();
    WEIR_TRY(reading.table.connection().copy_out(reading.table.copy_all(), [&](std::string_view line) {
      reading.batch.add(row, layout, line);
      if (!reading.batch.full() && reading.batch.size() < most_rows) return true;
      const size_t rows = reading.batch.size();
      push(inlet, reading.delivered.track(0));
      request_.options.pace(rows, since, stop);
      since = context_.clock.now();
      return await_room(inlet, stop);
    }));
    if (request_.taken != nullptr) *request_.taken = row.version;
    push(inlet, reading.delivered.track(0));
    return reading.table.connection().script("COMMIT");
  }

  Status start_stream(const std::stop_token& stop) {
    Reading& reading = *reading_;
    auto replication = std::move(reading.replication);
    if (!replication) replication = WEIR_TRY(connect_for_replication(stop));
    if (request_.purpose != Purpose::follow) reading.snapshot_end = 0;
    if (request_.purpose == Purpose::test) {
      const TemporarySlot temporary = WEIR_TRY(TemporarySlot::create(*replication));
      reading.slot = {.name = temporary.name, .confirmed = temporary.start};
    }
    has_read_ = true;
    reading.confirmed = reading.tracked = reading.slot.confirmed;
    return reading.stream
        .emplace(std::move(replication), reading.table, reading.batch, reading.slot.generation)
        .start(reading.slot.name, reading.confirmed);
  }

  Status read_some(Inlet& inlet, const std::stop_token& stop) {
    Reading& reading = *reading_;
    ChangeStream& stream = *reading.stream;
    if (inlet.wait_for_room(100ms)) {
      WEIR_TRY(stream.read(stop));
      // With nothing to deliver, this still waits its turn behind the batches that are in flight.
      if (reading.batch.size() > 0 || stream.position() > reading.tracked)
        push(inlet, reading.delivered.track(reading.tracked = stream.position()));
    }
    if (reading.snapshot_end != 0) finish_rebuild(inlet);
    if (context_.clock.now() < reading.next_chores) {
      return stream.is_asked() ? stream.confirm(reading.confirmed) : Status();
    }
    reading.next_chores = context_.clock.now() + 500ms;
    WEIR_TRY(stream.confirm(position_to_confirm()));
    lag_.set(WEIR_TRY(reading.slots.lag_bytes(reading.slot.name)));
    if (request_.purpose == Purpose::follow) WEIR_TRY(reading.slots.drop_older(reading.slot));
    return reading.table.check_unchanged();
  }

  void finish_rebuild(Inlet& inlet) {
    Reading& reading = *reading_;
    if (!reading.sweep && reading.delivered.position() > reading.snapshot_end) {
      reading.batch.add({Form::sweep, make_version(reading.slot.generation, 0, 0)});
      push(inlet, reading.sweep.emplace().track(0));
    }
    if (!reading.sweep || !reading.sweep->position()) return;
    reading.snapshot_end = 0;
    reading.next_chores = {};
    position_to_confirm();
    log::info("{}: the snapshot has been delivered; following changes", context_.pipeline);
  }

  // Saved first, so that a slot which is ahead of what was saved has been moved by something else.
  uint64_t position_to_confirm() {
    Reading& reading = *reading_;
    const uint64_t delivered = reading.delivered.position().value_or(0);
    if (reading.snapshot_end != 0 || delivered <= reading.confirmed) return reading.confirmed;
    const Status saved = request_.purpose == Purpose::follow
                             ? context_.positions.save(reading.slot.name, std::to_string(delivered))
                             : Status();
    if (saved) {
      reading.confirmed = delivered;
    } else if (complaints_.allows()) {
      log::warning("{}: the slot waits until its position can be saved: {}", name_, saved.error().message);
    }
    return reading.confirmed;
  }

  void push(Inlet& inlet, Ack ack) {
    if (reading_->batch.size() == 0) {
      ack.settle();
      return;
    }
    Batch batch = reading_->batch.finish();
    batch.ack = std::move(ack);
    inlet.push(std::move(batch));
  }

  config::Url url_;
  std::string table_;
  Duration timeout_;
  ChangeRequest request_;
  const Context& context_;
  std::string name_;
  metrics::Gauge& lag_;
  log::Throttle complaints_;
  bool was_standby_ = false;
  bool has_read_ = false;
  std::unique_ptr<Reading> reading_;
};

}  // namespace

std::unique_ptr<Source> open_postgres_changes(const config::Url& url, std::string table, Duration timeout,
                                              ChangeRequest request, const Context& context) {
  return std::make_unique<PostgresChangeSource>(url, std::move(table), timeout, std::move(request), context);
}

}  // namespace weir::connectors
