// The stream starts at a time that was noted before the first snapshot. A snapshot holds all that was
// committed by its own start, and perhaps more; whatever that is, its change follows with a higher version.
#include "connectors/mongodb/changes.hpp"

#include "base/log.hpp"
#include "base/time_text.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/mongodb/bookmark.hpp"
#include "connectors/mongodb/bson.hpp"
#include "connectors/stores/members.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/position_tracker.hpp"

namespace weir::connectors {
namespace {

using namespace std::chrono_literals;
using Purpose = ChangeRequest::Purpose;

uint64_t time_in(Value object, std::string_view name, Arena& arena) {
  const Value time = member_of(member_of(object, name, arena), "$timestamp", arena);
  return (static_cast<uint64_t>(integer_in(time, "t", arena)) << 32) |
         static_cast<uint32_t>(integer_in(time, "i", arena));
}

std::string time_json(uint64_t time) {
  return fmt::format(R"({{"$timestamp":{{"t":{},"i":{}}}}})", time >> 32, static_cast<uint32_t>(time));
}

Result<mongodb::Bson> bson_of(std::string_view json, Arena& arena) {
  return to_bson(WEIR_TRY(parse_json(json, arena)).members(arena), arena);
}

int64_t wall_time_ms(Value event, uint64_t time, Arena& arena) {
  const auto wall = parse_time(text_in(member_of(event, "wallTime", arena), "$date", arena));
  return wall ? wall->epoch_ms() : static_cast<int64_t>(time >> 32) * 1000;
}

class MongoChangeSource final : public Source {
 public:
  MongoChangeSource(const MongoCollection& collection, ChangeRequest request, const Context& context)
      : collection_(collection),
        request_(std::move(request)),
        context_(context),
        client_(collection.address),
        keeper_(context, stable_hash(collection.name + request_.targets), request_.options.group) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read(inlet, stop);
    if (status || stop.stop_requested()) return {};
    const bool is_final = request_.purpose == Purpose::snapshot;
    if (is_final || status.error().kind == ErrorKind::bad_record) status.error().kind = ErrorKind::fatal;
    return within(collection_.name, std::move(status).error());
  }

  Status close(const std::stop_token& /*deadline*/) override {
    if (request_.purpose != Purpose::follow || read_.generation == 0 || !keeper_.save(delivered())) return {};
    return keeper_.release();
  }

 private:
  Status read(Inlet& inlet, const std::stop_token& stop) {
    if (request_.purpose == Purpose::follow) {
      read_ = {};
      read_ = WEIR_TRY(keeper_.await_turn(inlet, stop));
    }
    if (read_.generation == 0) WEIR_TRY(client_.require_collection(stop));
    if (request_.purpose == Purpose::snapshot) {
      read_.generation = request_.generation;
      return take_snapshot(inlet, stop);
    }
    while (!stop.stop_requested()) {
      if (read_.generation == 0) read_ = WEIR_TRY(start_over(stop));
      begun_ = read_;
      tracker_ = {};
      snapshot_ = {};
      sweep_.reset();
      if (!read_.is_built) WEIR_TRY(take_snapshot(inlet, stop));
      const Status followed = follow(inlet, stop);
      if (followed || followed.error().kind != ErrorKind::bad_record) return followed;
      log::warning("{}: {}; rebuilding from a new snapshot", collection_.name, followed.error().message);
      while (!tracker_.idle() && sleep_for(20ms, stop)) WEIR_TRY(chores());
      if (!stop.stop_requested()) read_ = {};
    }
    return {};
  }

  Result<uint64_t> cluster_time(const std::stop_token& stop) {
    Arena arena;
    const Buffer reply = WEIR_TRY(client_.command(WEIR_TRY(bson_of(R"({"ping":1})", arena)), stop));
    if (const uint64_t time = time_in(WEIR_TRY(from_bson(reply.view(), arena)), "operationTime", arena))
      return time;
    const Buffer hello = WEIR_TRY(client_.command(WEIR_TRY(bson_of(R"({"hello":1})", arena)), stop));
    const Value server = WEIR_TRY(from_bson(hello.view(), arena));
    if (server.get("setName", arena).present() || server.get("isreplicaset", arena).present())
      return unavailable("the replica set is not ready; if it is new, run rs.initiate()");
    return fatal(
        "only a replica set has change streams; start mongod with --replSet rs0, and run rs.initiate()");
  }

  Result<Bookmark> start_over(const std::stop_token& stop) {
    const uint64_t time = WEIR_TRY(cluster_time(stop));
    if (request_.purpose == Purpose::follow) return keeper_.start_over(time);
    // What happened at that very time is from before the run.
    const bool is_test = request_.purpose == Purpose::test;
    return Bookmark{next_generation(static_cast<int64_t>(time >> 32), 0), is_test, time + (is_test ? 1 : 0)};
  }

  Status take_snapshot(Inlet& inlet, const std::stop_token& stop) {
    const uint64_t time = WEIR_TRY(cluster_time(stop));
    // Above the changes at that time, which it holds.
    const Version version = make_version(read_.generation, time, UINT32_MAX);
    if (request_.taken != nullptr) *request_.taken = version;
    Arena arena;
    // A majority read can lag, and libmongoc drops afterClusterTime from a cursor, so a command waits first.
    const std::string barrier =
        fmt::format(R"({{"find":{},"limit":1,"readConcern":{{"level":"majority","afterClusterTime":{}}}}})",
                    to_json(Value::string(collection_.address.collection)), time_json(time));
    WEIR_TRY(client_.command(WEIR_TRY(bson_of(barrier, arena)), stop));
    constexpr std::string_view options = R"({"sort":{"_id":1},"readConcern":{"level":"majority"}})";
    WEIR_TRY(client_.find(WEIR_TRY(bson_of("{}", arena)), WEIR_TRY(bson_of(options, arena))));
    if (request_.purpose == Purpose::follow)
      log::info("{}: reading a snapshot of {}", context_.pipeline, collection_.name);
    inlet.ready();
    size_t bytes = request_.options.snapshot_rate ? 1 : batch_bytes;
    for (int64_t documents = 0; WEIR_TRY(wait_for_room(inlet, stop));) {
      const Instant since = context_.clock.now();
      Batch batch;
      batch.input() = WEIR_TRY(client_.next(bytes, stop));
      if (batch.input().empty()) {
        snapshot_.track(true).settle();
        return {};
      }
      const Origin* origin = batch.add_origin({.name = collection_.name, .position_name = "document"});
      for (std::string_view rest = batch.input().view(); !rest.empty();)
        batch.rows.push_back(
            batch.make_row(Value::bytes(mongodb::take_document(rest)), {}, origin, ++documents));
      const size_t rows = batch.rows.size();
      bytes = std::min(batch_bytes, batch.input().size() / rows *
                                        std::min(batch_bytes, request_.options.snapshot_batch_rows()));
      batch.decode = [version](Batch& undecoded) { decode_documents(undecoded, version); };
      batch.ack = snapshot_.track(false);
      inlet.push(std::move(batch));
      request_.options.pace(rows, since, stop);
    }
    return unavailable("cancelled");
  }

  // A `bad_record` error says that the stream cannot go on.
  Status follow(Inlet& inlet, const std::stop_token& stop) {
    Arena arena;
    const std::string start = read_.token.empty() ? "\"startAtOperationTime\":" + time_json(read_.time)
                                                  : fmt::format(R"("resumeAfter":{{"_data":{}}})",
                                                                to_json(Value::string(read_.token)));
    WEIR_TRY(client_.watch(
        WEIR_TRY(bson_of(fmt::format(R"({{"fullDocument":"updateLookup","maxAwaitTimeMS":20,{}}})", start),
                         arena)),
        stop));
    inlet.ready();
    while (WEIR_TRY(wait_for_room(inlet, stop))) {
      if (!read_.is_built) WEIR_TRY(finish_rebuild(inlet));
      WEIR_TRY(read_changes(inlet, stop));
    }
    return {};
  }

  Status read_changes(Inlet& inlet, const std::stop_token& stop) {
    mongodb::Changes changes = WEIR_TRY(client_.next_changes(batch_bytes, stop));
    Batch batch;
    batch.input() = std::move(changes.events);
    const Origin* origin = batch.add_origin({.name = collection_.name, .position_name = "time"});
    bool is_valid = true;
    for (std::string_view rest = batch.input().view(); !rest.empty() && is_valid;) {
      const Result<Value> event = from_bson(mongodb::take_document(rest), batch.arena());
      if (!event) return fatal("a change cannot be read: {}", event.error().message);
      is_valid = add_change(*event, origin, batch);
    }
    // The server's own token moves on while the collection is quiet; an event's would fall out of its log.
    if (is_valid && !changes.token.empty()) read_.token = std::move(changes.token);
    batch.ack = tracker_.track(read_);
    batch.rows.empty() ? batch.ack.settle() : inlet.push(std::move(batch));
    return is_valid ? Status() : bad_record("the collection has been dropped or renamed");
  }

  bool add_change(Value event, const Origin* origin, Batch& batch) {
    Arena& arena = batch.arena();
    const std::string_view kind = text_in(event, "operationType", arena);
    if (kind == "invalidate") return false;
    const uint64_t time = time_in(event, "clusterTime", arena);
    read_.place = (std::exchange(read_.time, time) == time ? read_.place : 0) + 1;
    read_.token = text_in(member_of(event, "_id", arena), "_data", arena);
    const Version version = make_version(read_.generation, time, read_.place);
    const Value document = member_of(event, "fullDocument", arena);
    const Envelope* envelope =
        kind == "drop" ? clearing_envelope(Clearing::truncate, version, arena) : nullptr;
    // An update's document is looked up later. If that finds none, its delete follows.
    if (kind == "delete" || document.is(Kind::object)) {
      const Value id = member_of(member_of(event, "documentKey", arena), "_id", arena);
      envelope = arena.make(Envelope{.key = id_text(id, arena),
                                     .operation = kind == "delete" ? Operation::erase : Operation::upsert,
                                     .version = version,
                                     .event_time_ms = wall_time_ms(event, time, arena)});
    }
    if (envelope != nullptr)
      batch.rows.push_back(batch.make_row(document, {}, origin, static_cast<int64_t>(time), envelope));
    return true;
  }

  Status finish_rebuild(Inlet& inlet) {
    if (sweep_ && sweep_->position()) {
      read_.is_built = true;
      if (request_.purpose == Purpose::follow) WEIR_TRY(keeper_.save(delivered()));
      log::info("{}: the snapshot has been delivered; following changes", context_.pipeline);
    } else if (!sweep_ && snapshot_.position().value_or(false)) {
      Batch batch;
      batch.rows.push_back(batch.make_row(
          {}, {}, batch.add_origin({collection_.name, "time"}), 0,
          clearing_envelope(Clearing::sweep, make_version(read_.generation, 0, 0), batch.arena())));
      batch.ack = sweep_.emplace().track(0);
      inlet.push(std::move(batch));
    }
    return {};
  }

  Bookmark delivered() const {
    Bookmark bookmark = tracker_.position().value_or(begun_);
    bookmark.is_built = read_.is_built;
    return bookmark;
  }

  Status chores() {
    return request_.purpose == Purpose::follow && keeper_.is_due() ? keeper_.save(delivered()) : Status();
  }

  Result<bool> wait_for_room(Inlet& inlet, const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      WEIR_TRY(chores());
      if (inlet.wait_for_room(100ms)) return true;
    }
    return false;
  }

  const MongoCollection& collection_;
  ChangeRequest request_;
  const Context& context_;
  mongodb::Client client_;
  BookmarkKeeper keeper_;
  Bookmark begun_;
  Bookmark read_;
  PositionTracker<Bookmark> tracker_;
  PositionTracker<bool> snapshot_;          // whether it is complete
  std::optional<PositionTracker<>> sweep_;  // once it has been sent
};

}  // namespace

void decode_documents(Batch& batch, std::optional<Version> version) {
  Arena& arena = batch.arena();
  std::erase_if(batch.rows, [&](Row& row) {
    Result<Value> body = from_bson(row.body.raw(), arena);
    if (!body) {
      batch.refuse(row, std::move(body.error().message));
      return true;
    }
    row.body = *body;
    if (const Value id = body->get("_id", arena); id.present())
      row.envelope = arena.make(Envelope{.key = id_text(id, arena), .version = version});
    return false;
  });
}

std::unique_ptr<Source> open_mongodb_changes(const MongoCollection& collection, ChangeRequest request,
                                             const Context& context) {
  return std::make_unique<MongoChangeSource>(collection, std::move(request), context);
}

}  // namespace weir::connectors
