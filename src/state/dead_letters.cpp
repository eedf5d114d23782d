#include "state/dead_letters.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace weir::state {
namespace {

constexpr size_t rows_in_a_statement = 200;  // each statement is a round trip to PostgreSQL
constexpr size_t page_bytes = size_t{8} << 20;

Status insert(sql::Connection& connection, std::span<const StoredDeadLetter> letters) {
  std::string text = "INSERT INTO weir_dead_letters (pipeline, run, component, document) VALUES ";
  std::vector<sql::Field> fields;
  for (const StoredDeadLetter& letter : letters) {
    const size_t n = fields.size();
    text += fmt::format("{}(${}, ${}, ${}, ${})", n == 0 ? "" : ", ", n + 1, n + 2, n + 3, n + 4);
    fields.insert(fields.end(), {letter.pipeline, letter.run, letter.component, letter.document});
  }
  return WEIR_TRY(connection.prepare(text))->execute(fields);
}

}  // namespace

Status add_dead_letters(Store& store, std::span<const StoredDeadLetter> letters) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      for (const auto some : letters | std::views::chunk(rows_in_a_statement))
        WEIR_TRY(insert(connection, some));
      return {};
    });
  });
}

Result<std::vector<StoredDeadLetter>> find_dead_letters(Store& store, const DeadLetterQuery& query) {
  const std::string text = fmt::format(
      "SELECT id, pipeline, run, component, document FROM weir_dead_letters WHERE {} = $1 AND {} = $2 AND id "
      "> $3 AND id <= $4 ORDER BY id LIMIT $5",
      query.pipeline.empty() ? "''" : "pipeline", query.component.empty() ? "''" : "component");
  const auto limit = static_cast<int64_t>(std::min<size_t>(query.limit, INT64_MAX));
  std::vector<StoredDeadLetter> page;
  size_t bytes = 0;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query(
        text, {query.pipeline, query.component, query.after_id, query.up_to_id.value_or(INT64_MAX), limit},
        [&](sql::Fields row) {
          page.emplace_back(row[0].integer, std::string(row[1].bytes), std::string(row[2].bytes),
                            std::string(row[3].bytes), std::string(row[4].bytes));
          bytes += row[4].bytes.size();
          return bytes < page_bytes;
        });
  }));
  return page;
}

Result<int64_t> last_dead_letter_id(Store& store) {
  return store.use(Store::Channel::durable, [](sql::Connection& connection) {
    return connection.query_integer("SELECT max(id) FROM weir_dead_letters");
  });
}

Status remove_dead_letters(Store& store, std::span<const int64_t> ids) {
  return store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.transaction([&] -> Status {
      for (const auto some : ids | std::views::chunk(rows_in_a_statement))
        WEIR_TRY(connection.script(
            fmt::format("DELETE FROM weir_dead_letters WHERE id IN ({})", fmt::join(some, ", "))));
      return {};
    });
  });
}

}  // namespace weir::state
