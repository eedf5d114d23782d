// With no transaction, a delete is noted before its document goes, and a writer looks at the notes again
// after it has written. Whichever comes second removes the document.
#include "connectors/mongodb/ledger.hpp"

#include <algorithm>
#include <map>

#include "connectors/mongodb/bson.hpp"
#include "connectors/stores/members.hpp"

namespace weir::connectors {
namespace {

using mongodb::Bson;
using mongodb::Write;
using Action = Write::Action;
using Notes = std::map<std::string, std::string, std::less<>>;

// The fields of both.
Bson joined(Bson first, Bson second, Arena& arena) {
  const auto size = static_cast<uint32_t>(first.size() + second.size() - 5);
  char* bytes = arena.allocate<char>(size);
  char* end = copy_bytes(bytes, {reinterpret_cast<const char*>(&size), sizeof size});
  copy_bytes(copy_bytes(end, first.substr(4, first.size() - 5)), second.substr(4));
  return {bytes, size};
}

mongodb::Address beside(mongodb::Address address) {
  address.collection = "weir_versions";
  return address;
}

class MongoLedger final : public Ledger {
 public:
  MongoLedger(const MongoCollection& collection, const GuardedTarget& target)
      : collection_(collection),
        notes_address_(beside(collection.address)),
        documents_(collection.address),
        notes_(notes_address_),
        owner_(target.owner),
        memory_ms_(to_milliseconds(target.remember_deletes)) {}

  Status write(std::span<const StampedChange> changes, const std::stop_token& cancel) override {
    arena_.reset();
    std::vector<StampedChange> deletes;
    std::vector<StampedChange> upserts;
    for (const StampedChange& change : changes)
      (stamps_a_delete(change.stamp) ? deletes : upserts).push_back(change);
    WEIR_TRY(raise_notes("deleted", deletes, cancel));
    WEIR_TRY(take_superseded(upserts, cancel));
    WEIR_TRY(send(Action::upsert, upserts, cancel));
    deletes.append_range(WEIR_TRY(take_superseded(upserts, cancel)));
    WEIR_TRY(send(Action::erase, deletes, cancel));
    return forget_old_deletes(cancel);
  }

  Result<size_t> erase(std::span<const std::string_view> keys, std::string_view stamp,
                       const std::stop_token& cancel) override {
    arena_.reset();
    const Bson filter = joined(WEIR_TRY(key_filter("_id", keys, arena_)),
                               WEIR_TRY(field(stamp_field, between("", stamp))), arena_);
    std::vector<StampedChange> found;
    WEIR_TRY(read(
        documents_, filter, stamp_field,
        [&](std::span<const StampedChange> page) {
          for (const StampedChange& entry : page) found.push_back({arena_.copy(entry.key), stamp});
          return Status();
        },
        cancel));
    WEIR_TRY(raise_notes("deleted", found, cancel));
    WEIR_TRY(run(documents_, std::array{Write{Action::erase, filter}}, cancel));
    return found.size();
  }

  Result<std::vector<std::string>> stamps_of(std::span<const std::string_view> keys,
                                             const std::stop_token& cancel) override {
    arena_.reset();
    std::vector<Value> ids;
    for (const std::string_view key : keys) ids.push_back(note_id("deleted", key));
    Notes deletes = WEIR_TRY(read_notes(ids, cancel));
    const Bson filter = joined(WEIR_TRY(key_filter("_id", keys, arena_)),
                               WEIR_TRY(field(stamp_field, between("", "~"))), arena_);
    Notes documents = WEIR_TRY(read_all(documents_, filter, stamp_field, cancel));
    std::vector<std::string> stamps;
    stamps.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i)
      stamps.push_back(std::max(documents[std::string(keys[i])], deletes[std::string(ids[i].raw())]));
    return stamps;
  }

  Status raise_floor(std::string_view stamp, const std::stop_token& cancel) override {
    return raise_notes("note", std::array{StampedChange{"floor", stamp}}, cancel);
  }

  Result<std::string> first_note(std::string_view name, std::string_view value,
                                 const std::stop_token& cancel) override {
    const Value id = note_id("note", name);
    const Bson note =
        WEIR_TRY(to_bson(std::array{member("_id", id), member("stamp", Value::string(value))}, arena_));
    WEIR_TRY(run(notes_, std::array{Write{Action::insert, {}, note}}, cancel));
    return WEIR_TRY(read_notes(std::array{id}, cancel))[std::string(id.raw())];
  }

  Status scan(Page take, const std::stop_token& cancel) override {
    mongodb::Client reader(collection_.address);
    return read(reader, WEIR_TRY(field(stamp_field, between("", "~"))), stamp_field, take, cancel);
  }

 private:
  static Member member(std::string_view name, Value value) { return {Value::string(name), value}; }
  Result<Bson> field(std::string_view name, Value value) {
    return to_bson(std::array{member(name, value)}, arena_);
  }
  Value owned(std::string_view stamp) {
    return Value::string(arena_.copy(fmt::format("{} {}", owner_, stamp)));
  }
  Value between(std::string_view above, std::string_view below) {
    return Value::object(
        arena_.copy<Member>(std::array{member("$gt", owned(above)), member("$lt", owned(below))}));
  }
  Value note_id(std::string_view kind, std::string_view name) {
    return Value::string(
        arena_.copy(fmt::format("{} {} {} {}", collection_.address.collection, owner_, kind, name)));
  }

  // An upsert whose filter finds a higher stamp tries to insert, and meets its own _id.
  static bool was_stale(const mongodb::WriteError& error) {
    return error.duplicate_key && error.message.contains("index: _id_ ");
  }

  Status run(mongodb::Client& client, std::span<const Write> writes, const std::stop_token& cancel) const {
    for (const mongodb::WriteError& error : WEIR_TRY(named(client.write(writes, cancel)))) {
      if (!was_stale(error)) return fatal("{}: {}", collection_.name, error.message);
    }
    return {};
  }

  template <class T>
  Result<T> named(Result<T> result) const {
    if (!result) return within(collection_.name, std::move(result).error());
    return result;
  }

  Status send(Action action, std::span<const StampedChange> changes, const std::stop_token& cancel) {
    std::vector<Write> writes;
    for (const StampedChange& change : changes) {
      const Bson not_higher =
          WEIR_TRY(field(stamp_field, object_of("$not", between(change.stamp, "~"), arena_)));
      Write& write = writes.emplace_back(action, joined(change.message->target, not_higher, arena_));
      if (action == Action::upsert)
        write.document = joined(change.message->body.value_or(""),
                                WEIR_TRY(field(stamp_field, owned(change.stamp))), arena_);
    }
    for (mongodb::WriteError& error : WEIR_TRY(named(documents_.write(writes, cancel)))) {
      // Two writers that insert one key at once also meet, and the loser may have the higher stamp.
      if (was_stale(error)) {
        WEIR_TRY(run(documents_, std::span(writes).subspan(error.index, 1), cancel));
      } else {
        changes[error.index].message->refuse(std::move(error.message));
      }
    }
    return {};
  }

  Status raise_notes(std::string_view kind, std::span<const StampedChange> notes,
                     const std::stop_token& cancel) {
    const Member time =
        member(kind == "deleted" ? "deleted_ms" : "written_ms", Value::integer(Clock::system().epoch_ms()));
    std::vector<Write> writes;
    for (const StampedChange& note : notes) {
      const Member id = member("_id", note_id(kind, note.key));
      const Value stamp = Value::string(note.stamp);
      writes.emplace_back(
          Action::upsert,
          WEIR_TRY(to_bson(std::array{id, member("stamp", object_of("$lte", stamp, arena_))}, arena_)),
          WEIR_TRY(to_bson(std::array{id, member("stamp", stamp), time}, arena_)));
    }
    return run(notes_, writes, cancel);
  }

  Status read(mongodb::Client& client, Bson filter, std::string_view stamp_name, Page take,
              const std::stop_token& cancel) {
    constexpr size_t page_bytes = size_t{256} << 10;
    WEIR_TRY(
        client.find(filter, WEIR_TRY(field("projection", object_of(stamp_name, Value::integer(1), arena_)))));
    for (;;) {
      const Buffer documents = WEIR_TRY(named(client.next(page_bytes, cancel)));
      if (documents.empty()) return {};
      Arena arena;
      std::vector<StampedChange> page;
      for (std::string_view rest = documents.view(); !rest.empty();) {
        const Value document = WEIR_TRY(from_bson(mongodb::take_document(rest), arena));
        const std::string_view stamp = text_in(document, stamp_name, arena);
        page.push_back({id_text(document.get("_id", arena), arena), stamp.substr(stamp.find(' ') + 1)});
      }
      WEIR_TRY(take(page));
    }
  }

  Result<Notes> read_all(mongodb::Client& client, Bson filter, std::string_view stamp_name,
                         const std::stop_token& cancel) {
    Notes notes;
    const auto keep = [&](std::span<const StampedChange> page) {
      for (const StampedChange& note : page) notes.emplace(note.key, note.stamp);
      return Status();
    };
    WEIR_TRY(read(client, filter, stamp_name, keep, cancel));
    return notes;
  }

  Result<Notes> read_notes(std::span<const Value> ids, const std::stop_token& cancel) {
    return read_all(notes_, WEIR_TRY(field("_id", object_of("$in", Value::array(ids), arena_))), "stamp",
                    cancel);
  }

  // Takes out the changes that are below the floor or a delete.
  Result<std::vector<StampedChange>> take_superseded(std::vector<StampedChange>& upserts,
                                                     const std::stop_token& cancel) {
    std::vector<StampedChange> superseded;
    if (upserts.empty()) return superseded;
    std::vector<Value> ids{note_id("note", "floor")};
    for (const StampedChange& change : upserts) ids.push_back(note_id("deleted", change.key));
    Notes notes = WEIR_TRY(read_notes(ids, cancel));
    const std::string floor = notes[std::string(ids[0].raw())];
    auto id = ids.begin();
    for (const StampedChange& change : std::exchange(upserts, {})) {
      const auto deleted = notes.find((++id)->raw());
      const bool lost = change.stamp < floor || (deleted != notes.end() && change.stamp < deleted->second);
      (lost ? superseded : upserts).push_back(change);
    }
    return superseded;
  }

  Status forget_old_deletes(const std::stop_token& cancel) {
    const int64_t now_ms = Clock::system().epoch_ms();
    if (now_ms < next_forgetting_ms_) return {};
    next_forgetting_ms_ = now_ms + (memory_ms_ / 10);
    const Value own = Value::object(arena_.copy<Member>(
        std::array{member("$gte", note_id("deleted", "")), member("$lt", note_id("deleted~", ""))}));
    const Value old = object_of("$lt", Value::integer(now_ms - memory_ms_), arena_);
    const Bson filter = WEIR_TRY(to_bson(std::array{member("_id", own), member("deleted_ms", old)}, arena_));
    return run(notes_, std::array{Write{Action::erase, filter}}, cancel);
  }

  const MongoCollection& collection_;
  mongodb::Address notes_address_;
  mongodb::Client documents_;
  mongodb::Client notes_;
  std::string owner_;
  int64_t memory_ms_;
  int64_t next_forgetting_ms_ = 0;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Ledger> mongodb_ledger(const MongoCollection& collection, const GuardedTarget& target) {
  return std::make_unique<MongoLedger>(collection, target);
}

}  // namespace weir::connectors
