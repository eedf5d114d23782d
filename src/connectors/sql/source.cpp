#include <algorithm>

#include "config/registry.hpp"
#include "connectors/sql/changes/source.hpp"
#include "connectors/sql/database.hpp"
#include "connectors/sql/row_key.hpp"
#include "connectors/sql/twin.hpp"
#include "connectors/stores/room.hpp"
#include "connectors/twins/twin_source.hpp"

namespace weir::connectors {
namespace {

struct SqlSourceSpec final : config::SourceSpec, ChangeFeed {
  void declare(config::Options& options) override {
    options.add("table", table, "The table or view to read. A row's primary key becomes its `$key`.");
    options.add("query", query, "One SELECT statement to read instead. It cannot write.");
    if (url.scheme != "sqlite") changes.declare(options);
    options.add("timeout", timeout, sql_timeout_description);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(check_database_url(url));
    WEIR_TRY(changes.name_subject(url, table, query.empty() ? "" : "query"));
    if (table.empty() == query.empty())
      return url.node.error("give either table or query, as in {{url: ..., table: NAME}}");
    twin = WEIR_TRY(sql_twin_spec(*this));
    return {};
  }

  bool bounded() const override { return !gives_changes(); }
  bool reads(std::string_view address) const override { return address == database_address(url, table); }
  Result<std::unique_ptr<Source>> open(const Context& context) const override;

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return sql_twins(*this, lane);
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    if (gives_changes()) return lifting_stamps(WEIR_TRY(twin->open(context)), context.lane);
    return polling_twin([this, &context] { return twin->open(context); }, context);
  }

  bool gives_changes() const override { return changes.is_followed; }
  std::string feed_name() const override { return database_address(url, table); }
  Result<std::unique_ptr<Source>> open_snapshot(const Context& context, uint32_t generation,
                                                Version& taken) const override {
    return open_postgres_changes(url, table, timeout,
                                 {ChangeRequest::Purpose::snapshot, changes, targets, generation, &taken},
                                 context);
  }

  ChangeOptions changes;
  std::string table;
  std::string query;
  Duration timeout = std::chrono::hours(1);
  std::shared_ptr<const SqlSourceSpec> twin;
};

/// What the workers need to finish the rows of one query.
struct Layout {
  std::vector<SqlColumn> columns;
  ColumnSet key;
  ColumnReader reader;

  void decode(Batch& batch) const {
    Arena& arena = batch.arena();
    for (Row& row : batch.rows) {
      auto* members = const_cast<Member*>(row.body.members(arena).data());  // they are this row's alone
      for (size_t index = 0; index < columns.size(); ++index)
        members[index].value = reader(members[index].value, columns[index].type, arena);
      if (!key.empty()) row.envelope = arena.make(Envelope{.key = row_key(members, key, arena)});
    }
  }
};

class SqlSource final : public Source {
 public:
  explicit SqlSource(const SqlSourceSpec& spec)
      : spec_(spec), name_(database_address(spec.url, spec.table)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read(inlet, stop);
    if (stop.stop_requested()) return {};
    push(inlet);
    if (status) return status;
    if (status.error().kind != ErrorKind::unavailable) return fatal("{}: {}", name_, status.error().message);
    if (rows_ == 0 || !order_.empty()) return within(name_, std::move(status).error());
    return fatal("{}: {}, after {}; only a table with a primary key can be resumed, so run it again", name_,
                 status.error().message, counted(rows_, "row"));
  }

 private:
  Status read(Inlet& inlet, const std::stop_token& stop) {
    const auto database = WEIR_TRY(open_database(spec_.url, sql::Access::read, spec_.timeout, stop));
    sql::Connection& connection = database->connection();
    WEIR_TRY(connection.forbid_writes());
    if (rows_ == 0) WEIR_TRY(describe(*database));

    // Waiting for room with the file locked would stall other programs, and for ever a sink in the same file.
    const bool locks = WEIR_TRY(database->readers_block_writers());
    if (locks && order_.empty()) {
      WEIR_TRY(WEIR_TRY(connection.prepare("CREATE TEMP TABLE weir_result AS " + select_))->execute({}));
      select_ = "SELECT * FROM temp.weir_result";
    }
    const bool pauses = locks && !order_.empty();
    if (!std::exchange(announced_, true)) inlet.ready();

    for (bool more = true; more && await_room(inlet, stop);) {
      more = false;
      const std::vector<Kept> after = last_;
      std::vector<sql::Field> parameters(rows_ == 0 ? 0 : after.size());
      std::ranges::transform(after.begin(), after.begin() + std::ssize(parameters), parameters.begin(),
                             &Kept::view);
      WEIR_TRY(WEIR_TRY(connection.prepare(rest_of_rows()))->run(parameters, [&](sql::Fields row) {
        if (add(row) < batch_bytes) return true;
        push(inlet);
        more = pauses ? !inlet.wait_for_room({}) : !await_room(inlet, stop);
        return !more;
      }));
    }
    return {};
  }

  Status describe(Database& database) {
    order_.clear();
    Layout layout{.reader = database.reader()};
    if (spec_.table.empty()) {
      select_ = spec_.query;
      layout.columns = WEIR_TRY(database.columns_of(select_));
      if (layout.columns.empty()) return fatal("the query gives no rows; it must be a SELECT");
    } else {
      SqlTable table = WEIR_TRY(database.table(spec_.table));
      const bool by_row_id = !table.row_id.empty();
      select_ = fmt::format("SELECT {}{} FROM {}", table.all_names(), by_row_id ? ", " + table.row_id : "",
                            table.name);
      order_ = by_row_id ? ColumnSet{table.columns.size()} : table.primary_key;
      order_names_ = by_row_id ? table.row_id : table.names_of(order_);
      layout.columns = std::move(table.columns);
      layout.key = table.primary_key;
    }
    last_.resize(order_.size());
    layout_ = std::make_shared<Layout>(std::move(layout));
    return {};
  }

  std::string rest_of_rows() const {
    if (order_.empty()) return select_;
    std::vector<std::string> parameters;
    while (parameters.size() < order_.size()) parameters.push_back(fmt::format("${}", parameters.size() + 1));
    const std::string where = fmt::format(" WHERE ({}) > ({})", order_names_, join(parameters, ", "));
    return fmt::format("{}{} ORDER BY {}", select_, rows_ == 0 ? "" : where, order_names_);
  }

  // Returns the size of the batch.
  size_t add(sql::Fields row) {
    Arena& arena = batch_.arena();
    if (batch_.rows.empty()) origin_ = batch_.add_origin({.name = name_, .position_name = "row"});
    const std::vector<SqlColumn>& columns = layout_->columns;
    auto* members = arena.allocate<Member>(columns.size());
    for (size_t index = 0; index < columns.size(); ++index) {
      members[index] = {Value::string(columns[index].name), unconverted(row[index], arena)};
      bytes_ += row[index].bytes.size() + sizeof(Value);
    }
    batch_.rows.push_back(batch_.make_row(Value::object({members, columns.size()}), {}, origin_, ++rows_));
    for (size_t part = 0; part < order_.size(); ++part) {
      last_[part].field = row[order_[part]];
      last_[part].bytes = row[order_[part]].bytes;
    }
    return bytes_;
  }

  void push(Inlet& inlet) {
    if (batch_.rows.empty()) return;
    batch_.keep_alive(layout_);
    batch_.decode = [layout = layout_](Batch& batch) { layout->decode(batch); };
    inlet.push(std::exchange(batch_, Batch()));
    bytes_ = 0;
  }

  struct Kept {
    sql::Field field;
    std::string bytes;

    sql::Field view() const {
      sql::Field result = field;
      result.bytes = bytes;
      return result;
    }
  };

  const SqlSourceSpec& spec_;
  std::string name_;
  bool announced_ = false;

  std::shared_ptr<const Layout> layout_;
  std::string select_;
  ColumnSet order_;  // the result's columns by which reading can resume, if any
  std::string order_names_;
  std::vector<Kept> last_;  // their values in the last row that was read
  int64_t rows_ = 0;

  Batch batch_;
  const Origin* origin_ = nullptr;
  size_t bytes_ = 0;
};

Result<std::unique_ptr<Source>> SqlSourceSpec::open(const Context& context) const {
  if (gives_changes())
    return open_postgres_changes(url, table, timeout, {ChangeRequest::purpose_of(context), changes, targets},
                                 context);
  return std::make_unique<SqlSource>(*this);
}

using Sources = config::Registry<config::SourceSpec>;
const bool registered =
    Sources::add<SqlSourceSpec>({"postgres", "postgresql"},
                                "Reads a table or a query at `postgres://USER:PASSWORD@HOST/DATABASE` once "
                                "through, or follows a table's `changes`. Each row is an object.") &&
    Sources::add<SqlSourceSpec>(
        {"sqlite"}, "Reads a table or a query in `sqlite:PATH` once through. Each row is an object.");

}  // namespace
}  // namespace weir::connectors
