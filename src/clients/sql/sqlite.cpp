#include "clients/sql/sqlite.hpp"

#include <sqlite3.h>

#include <charconv>
#include <thread>

#include "base/handle.hpp"

namespace weir::sql {
namespace {

using Database = Handle<sqlite3, sqlite3_close_v2>;
using Compiled = Handle<sqlite3_stmt, sqlite3_finalize>;

Failure last_error(sqlite3* database) {
  const char* message = sqlite3_errmsg(database);
  switch (sqlite3_errcode(database)) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
      return bad_record("{}", message);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_PROTOCOL:
    case SQLITE_INTERRUPT:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
      return unavailable("{}", message);
    default:
      return fatal("{}", message);
  }
}

class SqliteStatement final : public Statement {
 public:
  explicit SqliteStatement(Compiled compiled) : compiled_(std::move(compiled)) {
    // To SQLite "$2" is only a name, and gets the next free slot.
    for (int slot = 1; slot <= sqlite3_bind_parameter_count(get()); ++slot) {
      size_t number = slot;
      if (const char* name = sqlite3_bind_parameter_name(get(), slot)) {
        const std::string_view digits(name + 1);
        std::from_chars(digits.begin(), digits.end(), number);
      }
      parameter_of_slot_.push_back(number - 1);
    }
  }

  Status run(Fields parameters, RowReader read) override {
    const Handle<sqlite3_stmt, sqlite3_reset> running(get());
    for (int slot = 0; const size_t index : parameter_of_slot_) {
      if (index >= parameters.size()) return fatal("the statement has a parameter that is given no value");
      if (bind(++slot, parameters[index]) != SQLITE_OK) return last_error(sqlite3_db_handle(get()));
    }
    int code = SQLITE_OK;
    while ((code = sqlite3_step(get())) == SQLITE_ROW) {
      row_.resize(sqlite3_column_count(get()));
      for (int column = 0; Field& field : row_) field = to_field(sqlite3_column_value(get(), column++));
      if (!read(row_)) return {};
    }
    if (code != SQLITE_DONE) return last_error(sqlite3_db_handle(get()));
    return {};
  }

  Result<std::vector<ResultColumn>> columns() override {
    std::vector<ResultColumn> all;
    for (int column = 0; column < sqlite3_column_count(get()); ++column) {
      const char* type = sqlite3_column_decltype(get(), column);
      all.emplace_back(sqlite3_column_name(get(), column), type != nullptr ? type : "");
    }
    return all;
  }

 private:
  sqlite3_stmt* get() const { return compiled_.get(); }

  int bind(int slot, const Field& field) {
    const char* bytes = field.bytes.empty() ? "" : field.bytes.data();  // a null pointer would bind NULL
    switch (field.type) {
      case Field::Type::integer:
        return sqlite3_bind_int64(get(), slot, field.integer);
      case Field::Type::real:
        return sqlite3_bind_double(get(), slot, field.real);
      case Field::Type::text:
        return sqlite3_bind_text64(get(), slot, bytes, field.bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
      case Field::Type::blob:
        return sqlite3_bind_blob64(get(), slot, bytes, field.bytes.size(), SQLITE_STATIC);
      default:
        return sqlite3_bind_null(get(), slot);
    }
  }

  static Field to_field(sqlite3_value* value) {
    const auto view = [&](const void* data) {
      return std::string_view(static_cast<const char*>(data), sqlite3_value_bytes(value));
    };
    switch (sqlite3_value_type(value)) {
      case SQLITE_INTEGER:
        return {static_cast<int64_t>(sqlite3_value_int64(value))};
      case SQLITE_FLOAT:
        return Field::of_real(sqlite3_value_double(value));
      case SQLITE_TEXT:
        return {view(sqlite3_value_text(value))};
      case SQLITE_BLOB:
        return Field::of_blob(view(sqlite3_value_blob(value)));
      default:
        return {};
    }
  }

  Compiled compiled_;
  std::vector<size_t> parameter_of_slot_;
  std::vector<Field> row_;
};

class SqliteConnection final : public Connection {
 public:
  explicit SqliteConnection(Database database) : database_(std::move(database)) {
    constexpr int instructions_between_checks = 100'000;
    sqlite3_busy_handler(database_.get(), &wait_for_lock, this);
    sqlite3_progress_handler(
        database_.get(), instructions_between_checks,
        [](void* self) { return static_cast<SqliteConnection*>(self)->cancel.stop_requested() ? 1 : 0; },
        this);
    // Otherwise a misspelt "column" is taken for a string.
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  }
  ~SqliteConnection() override { forget_statements(); }

  Dialect dialect() const override { return Dialect::sqlite; }

  Result<std::unique_ptr<Statement>> prepare(const std::string& text) override {
    const char* rest = text.c_str();
    Compiled first = WEIR_TRY(compile(rest));
    if (!first || WEIR_TRY(compile(rest))) return fatal("expected exactly one SQL statement");
    return std::make_unique<SqliteStatement>(std::move(first));
  }

  Status script(const std::string& text) override {
    if (sqlite3_exec(database_.get(), text.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      return last_error(database_.get());
    return {};
  }

  bool in_transaction() const override { return sqlite3_get_autocommit(database_.get()) == 0; }

 private:
  // Moves `text` past the statement. Null if only space and comments are left.
  Result<Compiled> compile(const char*& text) {
    Compiled compiled;
    if (sqlite3_prepare_v2(database_.get(), text, -1, std::out_ptr(compiled), &text) != SQLITE_OK)
      return last_error(database_.get());
    return compiled;
  }

  static int wait_for_lock(void* self, int attempts) {
    constexpr auto pause = std::chrono::milliseconds(1);
    const auto& connection = *static_cast<SqliteConnection*>(self);
    if (connection.cancel.stop_requested() || pause * attempts >= connection.timeout) return 0;
    std::this_thread::sleep_for(pause);
    return 1;
  }

  Database database_;
};

}  // namespace

Result<std::unique_ptr<Connection>> open_sqlite(const std::filesystem::path& path, Access access,
                                                Duration timeout) {
  // Counting memory takes a lock that all connections share.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = access == Access::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
  // An absolute path is never taken for a URI or for ":memory:".
  const std::filesystem::path absolute = std::filesystem::absolute(path);
  Database database;
  const int code =
      sqlite3_open_v2(absolute.c_str(), std::out_ptr(database), flags | SQLITE_OPEN_NOMUTEX, nullptr);
  if (code != SQLITE_OK) {
    return fatal("cannot open the database: {}",
                 std::generic_category().message(sqlite3_system_errno(database.get())));
  }
  auto connection = std::make_unique<SqliteConnection>(std::move(database));
  connection->timeout = timeout;
  return connection;
}

}  // namespace weir::sql
