#include <algorithm>

#include "config/registry.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/sql/change_planner.hpp"
#include "connectors/sql/database.hpp"
#include "connectors/sql/ledger.hpp"
#include "connectors/sql/twin.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "connectors/twins/twin_sink.hpp"

namespace weir::connectors {
namespace {

struct SqlSinkSpec final : config::SinkSpec, GuardedTarget {
  SqlSinkSpec() { limits.batch_size = 50'000; }

  void declare(config::Options& options) override {
    options.add("table", table, "The table, which must exist; in PostgreSQL also `schema.table`.").required();
    options.add("key", key,
                "The value of the key's column, or an array for several. By default a record's own fields "
                "give it, or failing that its key.");
    options.add("key_columns", key_columns,
                "The columns that identify a row; they need a unique index. By default those that `key` "
                "names, as in `.sku` or `[.shop, .sku]`, or else the primary key.");
    options.add("timeout", timeout, sql_timeout_description);
    declare_guard(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(check_database_url(url));
    twin = WEIR_TRY(sql_twin_spec(*this));
    return {};
  }

  std::string address() const override { return database_address(url, table); }
  Result<std::unique_ptr<Sink>> open(const Context& context) const override;
  Holding holding() const override { return Holding::row; }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return sql_twins(*this, lane);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return stamping_rows(WEIR_TRY(twin->open(context)), context.lane, stamp_columns);
  }

  std::string table;
  std::vector<std::string> key_columns;
  Duration timeout = std::chrono::seconds(30);
  std::shared_ptr<const SqlSinkSpec> twin;
};

// The columns of `.sku` or `[.shop, .sku]`, and none for any other expression.
ColumnSet columns_named_by(std::string_view expression, const SqlTable& table) {
  expression = trim(expression);
  if (expression.starts_with('[') && expression.ends_with(']'))
    expression = expression.substr(1, expression.size() - 2);
  ColumnSet columns;
  for (const std::string_view part : split(expression, ',')) {
    const std::string_view path = trim(part);
    const std::optional<size_t> index = path.starts_with('.') ? table.find(path.substr(1)) : std::nullopt;
    if (!index) return {};
    columns.push_back(*index);
  }
  return columns;
}

Result<ColumnSet> choose_key(const SqlSinkSpec& spec, const SqlTable& table) {
  ColumnSet key;
  for (const std::string& name : spec.key_columns) {
    const Result<size_t> index = table.require(name);
    if (!index) return fatal("key_columns: {}", index.error().message);
    key.push_back(*index);
  }
  if (key.empty() && spec.key) key = columns_named_by(spec.key.source(), table);
  if (key.empty()) {
    if (spec.key && table.primary_key.empty())
      return fatal("the table has no primary key to hold `key`; add one, or give key_columns");
    return table.primary_key;
  }
  if (std::ranges::none_of(table.unique_keys, [&](const ColumnSet& unique) {
        return std::ranges::is_permutation(unique, key);
      })) {
    return fatal("upserts by {0} need a unique index; run CREATE UNIQUE INDEX NAME ON {1} ({0})",
                 table.names_of(key), table.name);
  }
  return key;
}

class SqlSink final : public TableSink {
 public:
  explicit SqlSink(const SqlSinkSpec& spec) : spec_(spec) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    Arena& arena = parcel.arena;
    encode_keyed(spec_, rows, batch, parcel, [&](const Row& row, Value key, Message& message) -> Status {
      EncodedRow encoded{.key = key, .erase = erases(row), .replaces = is_change(row)};
      if (encoded.replaces && key.present()) message.key = key_text(key, arena);
      if (row.body.is(Kind::object)) {
        const std::span<const Member> members = row.body.members(arena);
        Cell* cells = arena.allocate<Cell>(members.size());
        encoded.cells = {cells, members.size()};
        for (const Member& member : members) *cells++ = Cell::of(member.name(), member.value, arena);
      } else if (!encoded.erase) {
        return bad_record("a table takes objects, and this record is of type {}", kind_name(row.body.kind()));
      }
      message.body = row.record->bytes;  // its size stands for the row's in limits and metrics
      if (encoded.replaces) message.body = encoded.erase ? "" : Cell::of({}, row.body, arena).text;
      message.attachment = arena.make(encoded);
      return {};
    });
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    return write_chosen(
        [&](sql::Connection&) -> Result<std::vector<Message*>> {
          return std::vector(messages.begin(), messages.end());
        },
        cancel);
  }

  Status write_chosen(Choose choose, const std::stop_token& cancel) override {
    Status status = connect(cancel).and_then([&] {
      return database_->connection().transaction([&] -> Status {
        WEIR_TRY(plan(WEIR_TRY(choose(database_->connection()))));
        return changes_.empty() ? Status() : target_->writer->write(changes_);
      });
    });
    if (status) return status;
    target_.reset();
    database_.reset();
    return within(spec_.address(), std::move(status).error());
  }

 private:
  struct Target {
    Target(SqlTable described, const ColumnSet& key, bool key_is_explicit, Database& database)
        : table(std::move(described)),
          planner(table, key, key_is_explicit),
          writer(database.writer(table, key)) {}

    SqlTable table;
    ChangePlanner planner;
    std::unique_ptr<TableWriter> writer;
  };

  Status describe() {
    SqlTable table = WEIR_TRY(database_->table(spec_.table));
    const ColumnSet key = WEIR_TRY(choose_key(spec_, table));
    target_.emplace(std::move(table), key, static_cast<bool>(spec_.key), *database_);
    return {};
  }

  Status connect(const std::stop_token& cancel) {
    if (!database_) database_ = WEIR_TRY(open_database(spec_.url, sql::Access::write, spec_.timeout, cancel));
    database_->connection().cancel = cancel;
    return {};
  }

  Status plan(std::span<Message* const> messages) {
    const bool fresh = !target_;
    if (fresh) WEIR_TRY(describe());
    target_->planner.start_write();
    changes_.clear();
    for (Message* message : messages) {
      Result<Change> change = target_->planner.plan(*message);
      if (change) [[likely]] {
        changes_.push_back(*change);
      } else if (fresh) {
        message->refuse(std::move(change.error().message));
      } else {  // the table may have been given a column since
        target_.reset();
        return plan(messages);
      }
    }
    return {};
  }

  const SqlSinkSpec& spec_;
  std::unique_ptr<Database> database_;
  std::optional<Target> target_;
  std::vector<Change> changes_;
};

Result<std::unique_ptr<Sink>> SqlSinkSpec::open(const Context& context) const {
  auto plain = std::make_unique<SqlSink>(*this);
  if (!context.lane.is_production()) return plain;
  auto ledger = sql_ledger(*plain, *this, table);
  return std::make_unique<GuardedSink>(std::move(plain), std::move(ledger), *this, context);
}

using Sinks = config::Registry<config::SinkSpec>;
const bool registered =
    Sinks::add<SqlSinkSpec>(
        {"postgres", "postgresql"},
        "Inserts, upserts and deletes rows of a table at `postgres://USER:PASSWORD@HOST/DATABASE`. "
        "Each field of a record goes to the column of its name.") &&
    Sinks::add<SqlSinkSpec>({"sqlite"},
                            "Inserts, upserts and deletes rows of a table in `sqlite:PATH`. Each field of a "
                            "record goes to the column of its name.");

}  // namespace
}  // namespace weir::connectors
