// The input is the messages of a replication stream, each after a byte that gives its length. The same
// messages also stand in for the lines of a snapshot.

#include <ranges>

#include "checks.hpp"
#include "connectors/sql/changes/change_stream.hpp"
#include "connectors/sql/postgres_values.hpp"

using namespace weir;
using namespace weir::connectors;

namespace {

std::string_view take_message(WireReader& input) { return input.bytes(input.number<uint8_t>()); }

class Recording final : public sql::PostgresConnection {
 public:
  explicit Recording(std::string_view input) : input_(input) {}

  Result<std::optional<std::string_view>> read_copy(Duration /*wait*/) override {
    message_ = std::vector(std::from_range, take_message(input_));  // so that ASan guards both its ends
    return std::string_view(message_);
  }

  Dialect dialect() const override { return Dialect::postgres; }
  bool in_transaction() const override { return false; }
  Result<std::unique_ptr<sql::Statement>> prepare(const std::string& /*text*/) override { return down(); }
  Status script(const std::string& /*text*/) override { return down(); }
  Status copy_in(const std::string& /*text*/, FunctionRef<std::string_view()> /*next*/) override {
    return down();
  }
  Status copy_out(const std::string& /*text*/, FunctionRef<bool(std::string_view)> /*read*/) override {
    return down();
  }
  Result<std::vector<std::string>> command(const std::string& /*text*/) override { return down(); }
  Status start_copy(const std::string& /*text*/) override { return {}; }
  Status write_copy(std::string_view /*message*/) override { return {}; }

 private:
  static Failure down() { return unavailable("only the stream was recorded"); }

  WireReader input_;
  std::vector<char> message_;
};

// A column's type follows from its OID, and the first column is the key.
ChangeBatch::Layout layout_of_types(std::span<const std::pair<std::string, uint32_t>> columns) {
  constexpr uint32_t bases = static_cast<uint32_t>(ColumnType::Base::untyped);
  auto layout = std::make_shared<RowLayout>(RowLayout{.key = {0}});
  for (const uint32_t type : columns | std::views::values) {
    layout->columns.push_back({fmt::format("c{}", layout->columns.size()),
                               {static_cast<ColumnType::Base>(type % bases), type / bases % 2 == 1}});
  }
  return layout;
}

void decode(ChangeBatch& changes) {
  Batch batch = changes.finish();
  batch.decode(batch);
  Buffer json;  // not checked, since the server is trusted to spell its numbers and its UTF-8
  for (const Row& row : batch.rows) write_json(row.body, json, batch.arena());
}

}  // namespace

// These take the place of followed_table.cpp, which asks the catalog. The table's OID is 0.
Result<ChangeBatch::Layout> FollowedTable::layout_of(
    std::span<const std::pair<std::string, uint32_t>> columns) {
  if (columns.empty()) return fatal("the table's key has changed");
  return layout_of_types(columns);
}
Result<ChangeBatch::Layout> FollowedTable::describe() { return nullptr; }
bool FollowedTable::has_computed_columns() const { return false; }
std::string FollowedTable::copy_some(std::span<const std::vector<std::string>> /*keys*/) const { return {}; }

namespace {

class Catalog final : public Database {
 public:
  sql::Connection& connection() override { return connection_; }
  ColumnReader reader() const override { return read_postgres_value; }
  std::unique_ptr<TableWriter> writer(const SqlTable& /*table*/, const ColumnSet& /*key*/) override {
    return {};
  }
  std::string lookup_query(const SqlTable& /*table*/, size_t /*column*/) const override { return {}; }
  std::string key_list(std::span<const std::string_view> /*keys*/) const override { return {}; }
  Result<bool> readers_block_writers() override { return false; }

 private:
  Result<std::optional<SqlTable>> describe(const std::string& /*name*/) override { return {}; }
  Result<ColumnType> type_of(const sql::ResultColumn& /*column*/) override { return {}; }

  Recording connection_{{}};
};

}  // namespace

Result<FollowedTable> FollowedTable::open(const config::Url& /*url*/, const std::string& /*name*/,
                                          Duration /*timeout*/, const std::stop_token& /*cancel*/) {
  FollowedTable table;
  table.database_ = std::make_unique<Catalog>();
  return table;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::as_text(data, size);
  FollowedTable table = *FollowedTable::open({}, {}, {}, {});
  ChangeBatch changes("input");
  ChangeStream stream(std::make_unique<Recording>(text), table, changes, 1);
  while (stream.read({})) decode(changes);
  decode(changes);

  const auto layout = layout_of_types({{{"", size}, {"", size / 4}}});
  for (WireReader input(text); !input.rest().empty();)
    changes.add({ChangeBatch::Change::Form::line}, layout, take_message(input));
  decode(changes);
  return 0;
}
