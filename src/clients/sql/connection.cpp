#include "clients/sql/connection.hpp"

namespace weir::sql {

Field Field::of_real(double value) {
  Field field;
  field.type = Type::real;
  field.real = value;
  return field;
}

Field Field::of_blob(std::string_view value) {
  Field field(value);
  field.type = Type::blob;
  return field;
}

Status Statement::execute(Fields parameters) {
  return run(parameters, [](Fields) { return true; });
}

Status Connection::query(std::string_view text, std::initializer_list<Field> parameters, RowReader read) {
  auto known = statements_.find(text);
  if (known == statements_.end()) {
    std::unique_ptr<Statement> statement = WEIR_TRY(prepare(std::string(text)));
    known = statements_.emplace(text, std::move(statement)).first;
  }
  return known->second->run(parameters, read);
}

Status Connection::execute(std::string_view text, std::initializer_list<Field> parameters) {
  return query(text, parameters, [](Fields) { return true; });
}

Result<int64_t> Connection::query_integer(std::string_view text, std::initializer_list<Field> parameters) {
  int64_t result = 0;
  WEIR_TRY(query(text, parameters, [&](Fields row) {
    result = row[0].integer;
    return false;
  }));
  return result;
}

Status Connection::transaction(FunctionRef<Status()> work) {
  // SQLite cannot wait for the write lock once a transaction has read, so it takes it first.
  WEIR_TRY(script(dialect() == Dialect::sqlite ? "BEGIN IMMEDIATE" : "BEGIN ISOLATION LEVEL READ COMMITTED"));
  Status status = work();
  if (status) status = script("COMMIT");
  if (!status && in_transaction()) WEIR_TRY(script("ROLLBACK"));
  return status;
}

std::string quote_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace weir::sql
