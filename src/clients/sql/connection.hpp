#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/function_ref.hpp"

// What SQLite and PostgreSQL have in common. Parameters are written $1, $2 and so on.
//
// An error's kind is `bad_record` if the data was at fault, `unavailable` if trying again on a new
// connection can help, and otherwise `fatal`.

namespace weir::sql {

/// A parameter, or a part of a result. It owns nothing.
struct Field {
  enum class Type : uint8_t { null, integer, real, text, blob };

  Field() = default;
  Field(int64_t value) : type(Type::integer), integer(value) {}
  Field(std::string_view value) : type(Type::text), bytes(value) {}
  Field(const std::string& value) : type(Type::text), bytes(value) {}
  static Field of_real(double value);
  static Field of_blob(std::string_view value);

  Type type = Type::null;
  union {
    int64_t integer = 0;
    double real;
  };
  std::string_view bytes;
};

using Fields = std::span<const Field>;

/// Takes a row, which is valid only during the call, and says whether it wants more.
using RowReader = FunctionRef<bool(Fields)>;

struct ResultColumn {
  std::string name;
  std::string type;  ///< In SQLite as declared, if at all; in PostgreSQL the type's OID.
};

/// Must not outlive its connection.
class Statement {
 public:
  virtual ~Statement() = default;
  /// Rows are streamed, so a result of any size takes bounded memory.
  virtual Status run(Fields parameters, RowReader read) = 0;
  virtual Result<std::vector<ResultColumn>> columns() = 0;

  Status execute(Fields parameters);
};

/// One thread at a time.
class Connection {
 public:
  enum class Dialect : uint8_t { sqlite, postgres };

  /// How long a call may wait for the server, or for a lock.
  Duration timeout{};
  /// Once this is requested, calls fail soon.
  std::stop_token cancel;

  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual Dialect dialect() const = 0;
  /// Exactly one statement.
  virtual Result<std::unique_ptr<Statement>> prepare(const std::string& text) = 0;
  /// Any number of statements, without parameters or results.
  virtual Status script(const std::string& text) = 0;
  virtual bool in_transaction() const = 0;
  /// From here on, a statement that would write is a `fatal` error. In SQLite `Access::read` sees to that.
  virtual Status forbid_writes() { return {}; }

  /// These keep the statement prepared, so `text` must be one of a fixed few.
  Status query(std::string_view text, std::initializer_list<Field> parameters, RowReader read);
  Status execute(std::string_view text, std::initializer_list<Field> parameters);
  /// The first field of the first row, or 0 if there is none.
  Result<int64_t> query_integer(std::string_view text, std::initializer_list<Field> parameters = {});

  /// Commits if `work` succeeds, and otherwise rolls back.
  Status transaction(FunctionRef<Status()> work);

 protected:
  /// For a destructor, before it closes the connection.
  void forget_statements() { statements_.clear(); }

 private:
  std::map<std::string, std::unique_ptr<Statement>, std::less<>> statements_;
};

/// A name as an identifier, whatever characters it has.
std::string quote_name(std::string_view name);

}  // namespace weir::sql
