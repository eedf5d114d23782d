#include <algorithm>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/sql/database.hpp"
#include "connectors/sql/twin.hpp"

namespace weir::connectors {
namespace {

struct SqlLookupSpec final : config::LookupSpec {
  void declare(config::Options& options) override {
    options.add("table", table, "The table or view to read.").required();
    options.add("key_column", key_column, "The column that holds the keys. By default the primary key.");
    options.add("timeout", timeout, sql_timeout_description);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(check_database_url(url));
    twin = WEIR_TRY(sql_twin_spec(*this));
    return {};
  }

  bool is_at(std::string_view address) const override { return address == database_address(url, table); }
  Result<std::unique_ptr<Lookup>> open(const Context& context) const override;

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return sql_twins(*this, lane);
  }

  Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return twin->open(context);
  }

  std::string table;
  std::string key_column;
  Duration timeout = std::chrono::seconds(30);
  std::shared_ptr<const SqlLookupSpec> twin;
};

class SqlLookup final : public Lookup {
 public:
  explicit SqlLookup(const SqlLookupSpec& spec) : spec_(spec) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    Status status = connect(cancel).and_then([&] { return bisect(keys, answers, arena); });
    if (status) return status;
    statement_.reset();
    database_.reset();
    return within(database_address(spec_.url, spec_.table), std::move(status).error());
  }

 private:
  Status connect(const std::stop_token& cancel) {
    if (database_) {
      database_->connection().cancel = cancel;
      return {};
    }
    database_ = WEIR_TRY(open_database(spec_.url, sql::Access::read, spec_.timeout, cancel));
    table_ = WEIR_TRY(database_->table(spec_.table));
    if (spec_.key_column.empty() && table_.primary_key.size() != 1)
      return fatal("table {} has no primary key of one column; give key_column", table_.name);
    const Result<size_t> column =
        spec_.key_column.empty() ? table_.primary_key[0] : table_.require(spec_.key_column);
    if (!column) return fatal("key_column: {}", column.error().message);
    statement_ = WEIR_TRY(database_->connection().prepare(database_->lookup_query(table_, *column)));
    return {};
  }

  // One key that the column's type cannot hold fails the whole query.
  Status bisect(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena) {
    Status status = query(keys, answers, arena);
    if (status || status.error().kind != ErrorKind::bad_record) return status;
    if (keys.size() == 1) {
      answers[0] = Failure(std::move(status).error());
      return {};
    }
    const size_t half = keys.size() / 2;
    WEIR_TRY(bisect(keys.first(half), answers.first(half), arena));
    return bisect(keys.subspan(half), answers.subspan(half), arena);
  }

  Status query(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena) {
    if (!std::ranges::all_of(keys, is_utf8)) return bad_record("the key is not UTF-8 text");
    std::ranges::fill(answers, Value());
    std::vector<Value> names;
    names.reserve(table_.columns.size());
    for (const SqlColumn& column : table_.columns) names.push_back(Value::string(arena.copy(column.name)));
    const std::string list = database_->key_list(keys);
    const sql::Field parameter(list);
    const ColumnReader reader = database_->reader();
    return statement_->run({&parameter, 1}, [&](sql::Fields row) {
      Result<Value>& answer = answers[row[0].integer];
      if (!answer || answer->present()) {
        answer = bad_record("several rows of table {} have this key", table_.name);
        return true;
      }
      auto* members = arena.allocate<Member>(names.size());
      for (size_t index = 0; index < names.size(); ++index) {
        members[index] = {names[index],
                          reader(unconverted(row[index + 1], arena), table_.columns[index].type, arena)};
      }
      answer = Value::object({members, names.size()});
      return true;
    });
  }

  const SqlLookupSpec& spec_;
  std::unique_ptr<Database> database_;
  SqlTable table_;
  std::unique_ptr<sql::Statement> statement_;
};

Result<std::unique_ptr<Lookup>> SqlLookupSpec::open(const Context& /*context*/) const {
  return std::make_unique<SqlLookup>(*this);
}

using Lookups = config::Registry<config::LookupSpec>;
constexpr std::string_view summary = "Finds a table's row by one column, and gives it as an object.";
const bool registered = Lookups::add<SqlLookupSpec>({"postgres", "postgresql"}, summary) &&
                        Lookups::add<SqlLookupSpec>({"sqlite"}, summary);

}  // namespace
}  // namespace weir::connectors
