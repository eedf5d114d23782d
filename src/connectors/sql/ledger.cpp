// Stamps are written in their documents' transaction, so their locks keep two writers of one key apart.
#include "connectors/sql/ledger.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "base/text.hpp"
#include "connectors/sql/change_planner.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

using Messages = std::vector<Message*>;

bool is_postgres(const sql::Connection& connection) {
  return connection.dialect() == sql::Connection::Dialect::postgres;
}

// The rows (key, value) of the JSON object in $2.
std::string_view given_stamps(const sql::Connection& connection) {
  return is_postgres(connection) ? "json_each_text($2::json)" : "json_each($2)";
}

std::string as_json(std::span<const Member> stamps) {
  Arena arena;
  Buffer json;
  write_json(Value::object(stamps), json, arena);
  return std::string(json.view());
}

Status create_table(sql::Connection& connection) {
  const int64_t exists = WEIR_TRY(connection.query_integer(
      is_postgres(connection) ? "SELECT count(to_regclass('weir_versions'))"
                              : "SELECT count(*) FROM sqlite_schema WHERE name = 'weir_versions'"));
  if (exists != 0) return {};
  const std::string statement = fmt::format(
      "CREATE TABLE weir_versions (owner text, key text{0}, stamp text{0} NOT NULL, deleted_ms bigint, "
      "PRIMARY KEY (owner, key)); CREATE INDEX weir_versions_deleted ON weir_versions (owner, deleted_ms) "
      "WHERE deleted_ms IS NOT NULL;",
      is_postgres(connection) ? " COLLATE \"C\"" : "");
  const Status created = connection.script(statement);
  if (created) return {};
  // Another writer may be creating it at this moment.
  return unavailable("changes need a table for their versions: {}; run {}", created.error().message,
                     statement);
}

class SqlLedger final : public Ledger {
 public:
  SqlLedger(TableSink& sink, const GuardedTarget& target, std::string_view table)
      : sink_(sink),
        owner_(fmt::format("{} {}", table, target.owner)),
        notes_(owner_ + " notes"),
        memory_ms_(to_milliseconds(target.remember_deletes)) {}

  Status write(std::span<const StampedChange> changes, const std::stop_token& cancel) override {
    return transact([&](sql::Connection& connection) { return claim(connection, changes); }, cancel);
  }

  Result<size_t> erase(std::span<const std::string_view> keys, std::string_view stamp,
                       const std::stop_token& cancel) override {
    std::vector<Member> stamps;
    for (const std::string_view key : keys) {
      if (is_utf8(key)) stamps.emplace_back(Value::string(key), Value::string(stamp));
    }
    Arena arena;
    std::vector<Message> erasures;
    const auto add_erasure = [&](sql::Fields row) {
      const EncodedRow erasure{.key = Value::string(arena.copy(row[0].bytes)), .erase = true};
      erasures.push_back({.attachment = arena.make(erasure)});
      return true;
    };
    const auto choose = [&](sql::Connection& connection) -> Result<Messages> {
      WEIR_TRY(connection.query(
          fmt::format("UPDATE weir_versions SET stamp = $3, deleted_ms = $4 WHERE owner = $1 AND key IN "
                      "(SELECT key FROM {}) AND stamp < $3 AND deleted_ms IS NULL RETURNING key",
                      given_stamps(connection)),
          {owner_, as_json(stamps), stamp, Clock::system().epoch_ms()}, add_erasure));
      Messages all;
      for (Message& erasure : erasures) all.push_back(&erasure);
      return all;
    };
    WEIR_TRY(transact(choose, cancel));
    for (const Message& erasure : erasures) {
      if (erasure.reason) return fatal("a row that must go cannot be deleted: {}", *erasure.reason);
    }
    return erasures.size();
  }

  Result<std::vector<std::string>> stamps_of(std::span<const std::string_view> keys,
                                             const std::stop_token& cancel) override {
    std::vector<Member> asked;
    for (const std::string_view key : keys) {
      if (is_utf8(key) && !key.contains('\0')) asked.emplace_back(Value::string(key), Value::null());
    }
    std::map<std::string, std::string, std::less<>> held;
    const auto read = [&](sql::Connection& connection) {
      return connection.query(
          fmt::format("SELECT key, stamp FROM weir_versions WHERE owner = $1 AND key IN (SELECT key FROM {})",
                      given_stamps(connection)),
          {owner_, as_json(asked)},
          [&](sql::Fields row) { return held.emplace(row[0].bytes, row[1].bytes).second; });
    };
    WEIR_TRY(execute(read, cancel));
    std::vector<std::string> stamps;
    for (const std::string_view key : keys) stamps.push_back(held[std::string(key)]);
    return stamps;
  }

  Status raise_floor(std::string_view stamp, const std::stop_token& cancel) override {
    return execute(
        [&](sql::Connection& connection) {
          return connection.execute(
              "UPDATE weir_versions SET stamp = $2 WHERE owner = $1 AND key = 'floor' AND stamp < $2",
              {notes_, stamp});
        },
        cancel);
  }

  Result<std::string> first_note(std::string_view name, std::string_view value,
                                 const std::stop_token& cancel) override {
    std::string note;
    const auto settle = [&](sql::Connection& connection) -> Status {
      WEIR_TRY(add_note(connection, name, value));
      note = WEIR_TRY(read_note(connection, name));
      return {};
    };
    WEIR_TRY(execute(settle, cancel));
    return note;
  }

  Status scan(Page read, const std::stop_token& cancel) override {
    for (std::string from;;) {
      Arena arena;
      std::vector<StampedChange> page;
      const auto read_page = [&](sql::Connection& connection) {
        return connection.query(
            "SELECT key, stamp FROM weir_versions WHERE owner = $1 AND key >= $2 AND deleted_ms IS NULL "
            "ORDER BY key LIMIT 4096",
            {owner_, from}, [&](sql::Fields row) {
              page.push_back({arena.copy(row[0].bytes), arena.copy(row[1].bytes)});
              return true;
            });
      };
      WEIR_TRY(execute(read_page, cancel));
      if (page.empty()) return {};
      WEIR_TRY(read(page));
      from = std::string(page.back().key) + '\x01';
    }
  }

 private:
  Status transact(TableSink::Choose choose, const std::stop_token& cancel) {
    const auto prepared = [&](sql::Connection& connection) -> Result<Messages> {
      if (!is_prepared_) {
        WEIR_TRY(create_table(connection));
        WEIR_TRY(add_note(connection, "floor", "0"));
      }
      return choose(connection);
    };
    Status status = sink_.write_chosen(prepared, cancel);
    is_prepared_ = status.has_value();
    return status;
  }

  Status execute(FunctionRef<Status(sql::Connection&)> work, const std::stop_token& cancel) {
    return transact(
        [&](sql::Connection& connection) { return work(connection).transform([] { return Messages(); }); },
        cancel);
  }

  Status add_note(sql::Connection& connection, std::string_view name, std::string_view value) const {
    return connection.execute("INSERT INTO weir_versions VALUES ($1, $2, $3, NULL) ON CONFLICT DO NOTHING",
                              {notes_, name, value});
  }

  // The lock makes whoever raises the floor wait for the writes that saw the old one.
  Result<std::string> read_note(sql::Connection& connection, std::string_view name) const {
    std::string note;
    WEIR_TRY(connection.query(fmt::format("SELECT stamp FROM weir_versions WHERE owner = $1 AND key = $2{}",
                                          is_postgres(connection) ? " FOR SHARE" : ""),
                              {notes_, name}, [&](sql::Fields row) {
                                note = row[0].bytes;
                                return true;
                              }));
    return note;
  }

  Result<Messages> claim(sql::Connection& connection, std::span<const StampedChange> changes) const {
    constexpr size_t longest_key = 2000;  // an index takes little more
    const std::string floor = WEIR_TRY(read_note(connection, "floor"));
    std::vector<Member> stamps;
    boost::unordered_flat_map<std::string_view, bool> wins(changes.size());
    for (const StampedChange& change : changes) {
      if (change.key.size() > longest_key || change.key.contains('\0') || !is_utf8(change.key)) {
        change.message->refuse(fmt::format("a change's key must be text of at most {} bytes", longest_key));
      } else if (change.stamp >= floor) {
        stamps.emplace_back(Value::string(change.key), Value::string(change.stamp));
        wins[change.key] = false;
      }
    }
    const int64_t now_ms = Clock::system().epoch_ms();
    WEIR_TRY(connection.query(
        fmt::format("INSERT INTO weir_versions SELECT $1, key, value, CASE WHEN value LIKE '%0' THEN CAST($3 "
                    "AS bigint) END FROM {} WHERE true ORDER BY key ON CONFLICT (owner, key) DO UPDATE SET "
                    "stamp = excluded.stamp, deleted_ms = excluded.deleted_ms WHERE weir_versions.stamp <= "
                    "excluded.stamp RETURNING key",
                    given_stamps(connection)),
        {owner_, as_json(stamps), now_ms}, [&](sql::Fields row) {
          wins.at(row[0].bytes) = true;
          return true;
        }));
    WEIR_TRY(connection.execute("DELETE FROM weir_versions WHERE owner = $1 AND deleted_ms < $2",
                                {owner_, now_ms - memory_ms_}));
    Messages winners;
    for (const StampedChange& change : changes) {
      if (wins[change.key]) winners.push_back(change.message);
    }
    return winners;
  }

  TableSink& sink_;
  std::string owner_;
  std::string notes_;
  int64_t memory_ms_;
  bool is_prepared_ = false;
};

}  // namespace

std::unique_ptr<Ledger> sql_ledger(TableSink& sink, const GuardedTarget& target, std::string_view table) {
  return std::make_unique<SqlLedger>(sink, target, table);
}

}  // namespace weir::connectors
