#include "flags/storage.hpp"
#include "record/json_reader.hpp"
#include "state/changes.hpp"

namespace weir::flags {
namespace {

using Channel = state::Store::Channel;

Status add_to(FlagSet& flags, std::string_view name, std::string_view definition) {
  Arena arena;
  return flags.add(name, WEIR_TRY(parse_json(definition, arena)));
}

Result<History> read_history(sql::Connection& connection, const std::string& flag) {
  History history;
  WEIR_TRY(
      connection.query("SELECT version, previous, time_ms, reason, definition FROM weir_flags WHERE name = "
                       "$1 ORDER BY version",
                       {flag}, [&](sql::Fields row) {
                         history.emplace_back(row[0].integer, row[1].integer, row[2].integer,
                                              std::string(row[3].bytes), std::string(row[4].bytes));
                         return true;
                       }));
  return history;
}

class StoreStorage final : public Storage {
 public:
  explicit StoreStorage(state::Store& store) : store_(store) {}

  std::string name() const override { return store_.name(); }

  Result<std::string> stamp() override {
    return std::to_string(WEIR_TRY(store_.use(Channel::control, state::read_change_counter)));
  }

  Result<std::shared_ptr<const FlagSet>> load() override {
    std::vector<std::pair<std::string, std::string>> rows;
    WEIR_TRY(store_.use(Channel::control, [&](sql::Connection& connection) {
      return connection.query(
          "SELECT name, definition FROM weir_flags WHERE (name, version) IN (SELECT name, max(version) FROM "
          "weir_flags GROUP BY name)",
          {}, [&](sql::Fields row) {
            rows.emplace_back(row[0].bytes, row[1].bytes);
            return true;
          });
    }));
    auto flags = std::make_shared<FlagSet>();
    for (const auto& [flag, definition] : rows) WEIR_TRY(add_to(*flags, flag, definition));
    return flags;
  }

  Result<History> history(const std::string& flag) override {
    return store_.use(Channel::durable,
                      [&](sql::Connection& connection) { return read_history(connection, flag); });
  }

  Result<Revision> change(const std::string& flag, Edit edit) override {
    Result<Revision> outcome;  // an edit's refusal is no fault of the store's
    WEIR_TRY(store_.use(Channel::durable, [&](sql::Connection& connection) {
      return connection.transaction([&] -> Status {
        WEIR_TRY(state::announce_change(connection));  // first, because it also locks out other changes
        History history = WEIR_TRY(read_history(connection, flag));
        outcome = checked(flag, edit(history));
        if (!outcome) return {};
        const bool differs = append(history, std::move(*outcome));
        outcome = history.back();
        if (!differs) return {};
        return connection.execute("INSERT INTO weir_flags VALUES ($1, $2, $3, $4, $5, $6)",
                                  {flag, outcome->version, outcome->previous, outcome->time_ms,
                                   outcome->reason, outcome->definition});
      });
    }));
    return outcome;
  }

 private:
  static Result<Revision> checked(const std::string& flag, Result<Revision> revision) {
    FlagSet trial;
    if (revision) WEIR_TRY(add_to(trial, flag, revision->definition));
    return revision;
  }

  state::Store& store_;
};

}  // namespace

std::unique_ptr<Storage> storage_in(state::Store& store) { return std::make_unique<StoreStorage>(store); }

}  // namespace weir::flags
