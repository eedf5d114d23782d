#include "connectors/sql/twin.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "connectors/sql/database.hpp"
#include "connectors/sql/table_copy.hpp"
#include "connectors/twins/stamped.hpp"

namespace weir::connectors {
namespace {

constexpr Duration patience = std::chrono::seconds(30);
constexpr Duration purge_patience = std::chrono::minutes(30);

class TableTwin final : public config::Twin {
 public:
  TableTwin(TableTwinSettings settings, const Lane& lane)
      : settings_(std::move(settings)), run_(lane.run()) {}

  std::string address() const override { return database_address(settings_.url, settings_.table); }
  // A converter says `public.t` where a plan says `t`, and either may create the twin for both.
  std::string place() const override {
    constexpr std::string_view usual_schema = "public.";
    const bool names_it = settings_.url.scheme != "sqlite" && settings_.table.starts_with(usual_schema);
    return database_address(settings_.url, settings_.table.substr(names_it ? usual_schema.size() : 0));
  }
  bool exclusive() const override { return settings_.written; }

  Result<bool> exists(const std::stop_token& cancel) override {
    const auto database = WEIR_TRY(open_database(settings_.url, sql::Access::read, patience, cancel));
    const std::optional<SqlTable> table = WEIR_TRY(database->find_table(settings_.table));
    if (!table || !settings_.named) return table.has_value();
    if (database_address(settings_.url, "") == database_address(settings_.production_url, "")) {
      const std::optional<SqlTable> real = WEIR_TRY(database->find_table(settings_.production_table));
      if (real && equals_ignoring_case(real->name, table->name))
        return fatal("the twin {} is production's table itself", address());
    }
    if (const std::string missing = stamp_statements(*table, table->name);
        settings_.written && !missing.empty())
      return fatal("{} has no columns for the stamps; add them with: {}", address(), join_lines(missing));
    return true;
  }

  Status create(const std::stop_token& cancel) override {
    const std::string statements = WEIR_TRY(creation_command(cancel));
    const auto database = WEIR_TRY(open_database(settings_.url, sql::Access::write, patience, cancel));
    sql::Connection& connection = database->connection();
    const Status created = connection.transaction([&] { return connection.script(statements); });
    return created || exists(cancel).value_or(false) ? Status() : created;
  }

  Result<std::string> creation_command(const std::stop_token& cancel) override {
    if (settings_.production_table.empty())
      return fmt::format("-- a table {} with the columns of the query", sql::quote_name(settings_.table));
    const auto database =
        WEIR_TRY(open_database(settings_.production_url, sql::Access::read, patience, cancel));
    const SqlTable original = WEIR_TRY(database->table(settings_.production_table));
    const TableCopy copy = WEIR_TRY(plan_table_copy(database->connection(), original, settings_.table));
    return std::string(trim(copy.statements + stamp_statements(original, copy.name)));
  }

  Result<Purged> purge(bool /*own*/, const std::stop_token& cancel) override {
    const auto database = WEIR_TRY(open_database(settings_.url, sql::Access::write, purge_patience, cancel));
    const std::optional<SqlTable> table = WEIR_TRY(database->find_table(settings_.table));
    if (!table || !table->find(stamp_columns[0])) return Purged();
    sql::Connection& connection = database->connection();
    const std::string rows = fmt::format("FROM {} WHERE {}", table->name, stamp_columns[0]);
    Purged purged;
    purged.removed = WEIR_TRY(connection.query_integer(fmt::format("SELECT count(*) {} = $1", rows), {run_}));
    if (purged.removed > 0) WEIR_TRY(connection.execute(fmt::format("DELETE {} = $1", rows), {run_}));
    const int64_t unmarked =
        WEIR_TRY(connection.query_integer(fmt::format("SELECT count(*) {} IS NULL", rows)));
    if (unmarked > 0) purged.left = counted(unmarked, "row") + " without a run's stamp, for good";
    return purged;
  }

 private:
  // Adds to the table `name` those that `table` lacks.
  std::string stamp_statements(const SqlTable& table, const std::string& name) const {
    const std::string_view time_type = settings_.url.scheme == "sqlite" ? "REAL" : "DOUBLE PRECISION";
    std::string statements;
    for (const std::string_view column : stamp_columns) {
      if (table.find(column)) continue;
      statements += fmt::format("ALTER TABLE {} ADD {} {};\n", name, column,
                                column == stamp_columns[1] ? time_type : "TEXT");
    }
    return statements;
  }

  static std::string join_lines(std::string text) {
    std::ranges::replace(text, '\n', ' ');
    return std::string(trim(text));
  }

  TableTwinSettings settings_;
  std::string run_;
};

}  // namespace

std::unique_ptr<config::Twin> table_twin(TableTwinSettings settings, const Lane& lane) {
  return std::make_unique<TableTwin>(std::move(settings), lane);
}

}  // namespace weir::connectors
