#include "connectors/sql/changes/change_batch.hpp"

#include <charconv>

#include "connectors/sql/postgres_values.hpp"
#include "connectors/sql/row_key.hpp"

namespace weir::connectors {
namespace {

using Change = ChangeBatch::Change;
using Form = Change::Form;

std::string_view unescape_copy(std::string_view text, Arena& arena) {
  constexpr std::string_view letters = "bfnrtv";
  constexpr std::string_view controls = "\b\f\n\r\t\v";
  size_t at = text.find('\\');
  if (at == std::string_view::npos) return text;
  char* const plain = arena.allocate<char>(text.size());
  char* end = plain;
  for (; at < text.size() - 1 && !text.empty(); at = text.find('\\')) {
    end = copy_bytes(end, text.substr(0, at));
    const size_t control = letters.find(text[at + 1]);
    *end++ = control == std::string_view::npos ? text[at + 1] : controls[control];
    text.remove_prefix(at + 2);
  }
  return {plain, copy_bytes(end, text)};
}

WireCell take_field(WireReader& line, Arena& arena) {
  const std::string_view field = line.bytes(line.rest().find('\t'));
  line.bytes(1);
  return field == "\\N" ? WireCell{WireCell::Kind::null}
                        : WireCell{WireCell::Kind::text, unescape_copy(field, arena)};
}

std::span<const Member> read_members(const Change& change, std::string_view bytes, Arena& arena) {
  const std::vector<SqlColumn>& columns = change.layout->columns;
  const std::span members(arena.allocate<Member>(columns.size()), columns.size());
  WireReader reader(bytes);
  for (size_t index = 0; index < columns.size(); ++index) {
    const WireCell cell = change.form == Form::line ? take_field(reader, arena) : reader.cell();
    members[index] = {Value::string(columns[index].name),
                      cell.kind == WireCell::Kind::text
                          ? read_postgres_value(Value::string(cell.text), columns[index].type, arena)
                          : Value::null()};
  }
  return members;
}

void decode(std::span<const Change> changes, std::string_view name, Batch& batch) {
  Arena& arena = batch.arena();
  const Origin* origin = batch.add_origin({.name = name, .position_name = "lsn"});
  batch.rows.reserve(changes.size());
  for (const Change& change : changes) {
    if (change.form == Form::gone) continue;
    Value body;
    const Envelope* envelope = nullptr;
    if (change.layout == nullptr) {
      envelope = clearing_envelope(change.form == Form::sweep ? Clearing::sweep : Clearing::truncate,
                                   change.version, arena);
    } else {
      const auto members =
          read_members(change, batch.input().view().substr(change.offset, change.size), arena);
      if (change.form != Form::erasure) body = Value::object(members);
      envelope = arena.make(Envelope{.key = row_key(members.data(), change.layout->key, arena),
                                     .operation = body.present() ? Operation::upsert : Operation::erase,
                                     .version = change.version,
                                     .event_time_ms = change.time_ms});
    }
    batch.rows.push_back(batch.make_row(body, {}, origin, static_cast<int64_t>(change.position), envelope));
  }
}

}  // namespace

void ChangeBatch::place(Change& change, const Layout& layout, std::string_view bytes) {
  if (layout && std::exchange(last_layout_, layout.get()) != layout.get()) batch_.keep_alive(layout);
  change.layout = layout.get();
  change.offset = batch_.input().size();
  change.size = bytes.size();
  batch_.input().append(bytes);
}

void ChangeBatch::add(Change change, const Layout& layout, std::string_view bytes) {
  constexpr size_t per_change = 64;
  place(change, layout, bytes);
  changes_.push_back(change);
  weight_ += bytes.size() + per_change;
}

void ChangeBatch::add(Change change, const Layout& layout, Cells cells) {
  encoded_.clear();
  for (const WireCell& cell : cells) {
    encoded_.push_back(static_cast<char>(cell.kind));
    if (cell.kind != WireCell::Kind::text) continue;
    const uint32_t size = std::byteswap(static_cast<uint32_t>(cell.text.size()));
    encoded_.append({reinterpret_cast<const char*>(&size), sizeof size});
    encoded_.append(cell.text);
  }
  add(change, layout, encoded_.view());
}

void ChangeBatch::add_incomplete(Change change, const Layout& layout, Cells cells, uint32_t transaction) {
  constexpr size_t least_toasted_bytes = 2000;
  incomplete_.push_back(changes_.size());
  std::vector<std::string>& key = incomplete_keys_.emplace_back();
  for (const size_t index : layout->key) key.emplace_back(cells[index].text);
  transactions_ += fmt::format("{}{}", transactions_.empty() ? "" : ",", transaction);
  change.form = Form::gone;
  add(change);
  weight_ += least_toasted_bytes;
}

// The whole row is taken as it is now. It may be ahead of its version, but then its later changes follow.
Result<bool> ChangeBatch::complete(FollowedTable& table, const Layout& layout) {
  if (incomplete_.empty()) return true;
  sql::PostgresConnection& connection = table.connection();
  // A commit is in the log before others can see it. Its lock goes once they can.
  const int64_t unseen =
      WEIR_TRY(connection.query_integer("SELECT count(*) FROM pg_locks WHERE granted AND mode = "
                                        "'ExclusiveLock' AND transactionid = ANY ($1::xid[])",
                                        {"{" + transactions_ + "}"}));
  if (unseen > 0) return false;
  WEIR_TRY(connection.copy_out(table.copy_some(incomplete_keys_), [&](std::string_view line) {
    size_t index = 0;
    const char* row = std::from_chars(line.begin(), line.end(), index).ptr + 1;
    Change& change = changes_[incomplete_.at(index)];
    change.form = Form::line;
    place(change, layout, {row, line.end()});
    return true;
  }));
  incomplete_.clear();
  incomplete_keys_.clear();
  transactions_.clear();
  return true;
}

Batch ChangeBatch::finish() {
  const size_t count = changes_.size();
  batch_.decode = [changes = std::exchange(changes_, {}), name = origin_](Batch& batch) {
    decode(changes, name, batch);
  };
  Batch batch = std::exchange(batch_, Batch());
  if (full()) {  // another full one is likely
    batch_.input().reserve(Source::batch_bytes + (Source::batch_bytes / 8));
    changes_.reserve(count + (count / 8));
  }
  last_layout_ = nullptr;
  weight_ = 0;
  return batch;
}

}  // namespace weir::connectors
