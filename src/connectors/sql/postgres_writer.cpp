#include "connectors/sql/postgres_writer.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/text.hpp"
#include "connectors/sql/postgres_values.hpp"
#include "connectors/stores/insert_first.hpp"

// Changes go many to a statement. If the server refuses one, halving the batch under savepoints finds it,
// and in the end that applies the changes in their own order.

namespace weir::connectors {
namespace {

using Action = ChangeShape::Action;
using Group = std::vector<const Change*>;  // of one shape, and all for different keys

bool is_null(const Cell* cell) { return cell == nullptr || cell->value.is(Kind::null); }

void append_copy_text(std::string_view text, Buffer& out) {
  char* end = out.reserve(2 * text.size());
  for (const char c : text) {
    if (c == '\\' || c == '\t' || c == '\n' || c == '\r') [[unlikely]] {
      *end++ = '\\';
      *end++ = c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c;
    } else {
      *end++ = c;
    }
  }
  out.commit(end);
}

class PostgresWriter final : public TableWriter {
 public:
  PostgresWriter(sql::PostgresConnection& connection, const SqlTable& table, ColumnSet key)
      : connection_(connection), table_(table), key_(std::move(key)) {}

  Status write(std::span<const Change> changes) override {
    // The server gives up when this side does, and checks constraints while a row can still be blamed.
    WEIR_TRY(connection_.script(
        fmt::format("SET LOCAL lock_timeout = {0}; SET LOCAL idle_in_transaction_session_timeout = {0}; "
                    "SET CONSTRAINTS ALL IMMEDIATE; SAVEPOINT attempt",
                    std::min<int64_t>(to_milliseconds(connection_.timeout), INT32_MAX))));
    if (table_.takes_copy && !key_.empty() && insert_first_.worth_trying()) {
      const Status status = attempt(changes, true);
      if (status) insert_first_.worked();
      if (status || status.error().kind != ErrorKind::bad_record) return status;
      insert_first_.met_existing_keys();
    }
    return bisect(changes);
  }

 private:
  Status bisect(std::span<const Change> changes) {
    Status status = attempt(changes, false);
    if (status || status.error().kind != ErrorKind::bad_record) return status;
    if (changes.size() == 1) {
      changes[0].message->refuse(std::move(status.error().message));
      return {};
    }
    WEIR_TRY(bisect(changes.first(changes.size() / 2)));
    return bisect(changes.subspan(changes.size() / 2));
  }

  // All or nothing.
  Status attempt(std::span<const Change> changes, bool keys_are_new) {
    for (const Group& group : grouped(changes)) {
      const Action action = group[0]->shape->action;
      const bool inserts = action == Action::insert || (action == Action::upsert && keys_are_new);
      Status status = inserts && table_.takes_copy ? copy(group) : execute(group);
      if (status) continue;
      if (status.error().kind == ErrorKind::bad_record) WEIR_TRY(connection_.script("ROLLBACK TO attempt"));
      return status;
    }
    return connection_.script("RELEASE attempt; SAVEPOINT attempt");
  }

  // A change replaces the one before it for its key if both have one shape, and otherwise goes a round later.
  std::vector<Group> grouped(std::span<const Change> changes) {
    std::vector<Group> groups;
    std::map<std::pair<size_t, const ChangeShape*>, size_t> group_numbers;
    std::vector<size_t> rounds;
    Arena keys;
    latest_.clear();
    for (const Change& change : changes) {
      Place unkeyed;
      Place& place = change.shape->action == Action::insert ? unkeyed : latest_[key_of(change, keys)];
      if (place.shape == change.shape) {
        groups[place.group][place.index] = &change;
        continue;
      }
      const size_t round = place.shape == nullptr ? 0 : rounds[place.group] + 1;
      const size_t number = group_numbers.try_emplace({round, change.shape}, groups.size()).first->second;
      if (number == groups.size()) {
        groups.emplace_back();
        rounds.push_back(round);
      }
      place = {change.shape, number, groups[number].size()};
      groups[number].push_back(&change);
    }
    std::multimap<size_t, Group> by_round;
    for (size_t number = 0; number < groups.size(); ++number)
      by_round.emplace(rounds[number], std::move(groups[number]));
    std::ranges::transform(by_round, groups.begin(), [](auto& entry) { return std::move(entry.second); });
    return groups;
  }

  std::string_view key_of(const Change& change, Arena& arena) {
    if (key_.size() == 1) return text_of(change, key_[0], arena);
    text_.clear();
    for (const size_t index : key_) append_array_element(text_of(change, index, arena), text_);
    return arena.copy(text_.view());
  }

  std::string_view text_of(const Change& change, size_t column, Arena& arena) const {
    return postgres_text(*change.cells[column], table_.columns[column].type, arena);
  }

  Status copy(const Group& group) {
    constexpr size_t piece_bytes = size_t{64} << 10;  // the server works on one while the next is made
    const ColumnSet& columns = group[0]->shape->columns;
    auto next = group.begin();
    return connection_.copy_in(
        fmt::format("COPY {} ({}) FROM STDIN", table_.name, table_.names_of(columns)), [&] {
          for (text_.clear(); next != group.end() && text_.size() < piece_bytes; ++next) {
            scratch_.reset();
            for (const size_t& column : columns) {
              if (is_null((*next)->cells[column])) {
                text_.append("\\N");
              } else {
                append_copy_text(text_of(**next, column, scratch_), text_);
              }
              text_.push_back(&column == &columns.back() ? '\n' : '\t');
            }
          }
          return text_.view();
        });
  }

  Status execute(const Group& group) {
    ChangeShape& shape = *group[0]->shape;
    if (!shape.statement) shape.statement = WEIR_TRY(connection_.prepare(statement_for(shape)));
    std::vector<Buffer> lists(shape.columns.size());
    for (const Change* change : group) {
      scratch_.reset();
      for (Buffer* list = lists.data(); const size_t column : shape.columns) {
        list->push_back(list->empty() ? '{' : ',');
        if (is_null(change->cells[column])) {
          list->append("NULL");
        } else {
          append_array_element(text_of(*change, column, scratch_), *list);
        }
        ++list;
      }
    }
    std::vector<sql::Field> parameters;
    for (Buffer& list : lists) {
      list.push_back('}');
      parameters.emplace_back(list.view());
    }
    return shape.statement->execute(parameters);
  }

  std::string statement_for(const ChangeShape& shape) const {
    std::vector<std::string> lists;
    std::vector<std::string> aliases;
    std::vector<std::string> values;
    for (const size_t index : shape.columns) {
      lists.push_back(fmt::format("${}::{}", lists.size() + 1, list_type(table_.columns[index])));
      values.push_back(typed_element(table_.columns[index], aliases.emplace_back(fmt::format("c{}", index))));
    }
    const std::string rows = fmt::format("SELECT {} FROM unnest({}) AS given ({})", join(values, ", "),
                                         join(lists, ", "), join(aliases, ", "));
    const std::string names = table_.names_of(shape.columns);
    if (shape.action == Action::erase)
      return fmt::format("DELETE FROM {} WHERE ({}) IN ({})", table_.name, names, rows);
    return fmt::format("INSERT INTO {} ({}) OVERRIDING SYSTEM VALUE {}{}", table_.name, names, rows,
                       conflict_clause(table_, key_, shape));
  }

  struct Place {
    const ChangeShape* shape = nullptr;
    size_t group = 0;
    size_t index = 0;
  };

  sql::PostgresConnection& connection_;
  const SqlTable& table_;
  ColumnSet key_;
  InsertFirst insert_first_;
  boost::unordered_flat_map<std::string_view, Place> latest_;
  Buffer text_;
  Arena scratch_;
};

}  // namespace

std::unique_ptr<TableWriter> postgres_writer(sql::PostgresConnection& connection, const SqlTable& table,
                                             const ColumnSet& key) {
  return std::make_unique<PostgresWriter>(connection, table, key);
}

std::string list_type(const SqlColumn& column) {
  return (column.sent_as_text ? "text" : column.type_name) + "[]";
}

std::string typed_element(const SqlColumn& column, std::string_view element) {
  return column.sent_as_text ? fmt::format("{}::{}", element, column.type_name) : std::string(element);
}

}  // namespace weir::connectors
