#include "connectors/sql/changes/change_stream.hpp"

#include <algorithm>
#include <thread>

namespace weir::connectors {
namespace {

using namespace std::chrono_literals;
using Form = ChangeBatch::Change::Form;

// Returns the cells' bytes.
std::string_view read_cells(WireReader& message, size_t columns, std::vector<WireCell>& cells) {
  cells.resize(message.number<uint16_t>());
  const std::string_view start = message.rest();
  for (WireCell& cell : cells) cell = message.cell();
  cells.resize(columns, {WireCell::Kind::null});
  return start.substr(0, start.size() - message.rest().size());
}

bool is_unchanged(const WireCell& cell) { return cell.kind == WireCell::Kind::unchanged; }

}  // namespace

Status ChangeStream::start(const std::string& slot, uint64_t confirmed) {
  position_ = confirmed_ = confirmed;
  return replication_->start_copy(
      fmt::format("START_REPLICATION SLOT {} LOGICAL 0/0 (proto_version '1', publication_names '{}')", slot,
                  table_.publication()));
}

Status ChangeStream::read(const std::stop_token& stop) {
  // The server sends each change by itself. Sleeping lets them gather, where waiting would wake for each.
  for (int naps = 0; !batch_.full();) {
    const auto message = WEIR_TRY(replication_->read_copy(batch_.size() == 0 && naps == 0 ? 50ms : 0ms));
    if (message && message->empty()) return unavailable("the server has ended the stream of changes");
    if (message) {
      WEIR_TRY(take(WireReader(*message)));
      if (batch_.size() == 0 && transaction_.commit == 0) break;
    } else if (batch_.size() == 0 || naps++ == 3) {
      break;
    } else if (Clock::system().epoch_ms() - transaction_.time_ms < 200 || transaction_.commit == 0) {
      std::this_thread::sleep_for(500us);
    } else if (Clock::system().now() - rested_ < 3ms) {
      std::this_thread::sleep_for(100us);  // the rest of what has gathered may be on its way
    } else {
      std::this_thread::sleep_for(10ms);  // far behind, a longer sleep costs no time and spares the server
      rested_ = Clock::system().now();
    }
  }
  for (;;) {
    const Result<bool> complete = batch_.complete(table_, present_layout_);
    // The table may have been altered since, which a new start puts right.
    if (!complete) return unavailable("{}", complete.error().message);
    if (*complete) return {};
    WEIR_TRY(confirm(confirmed_));
    if (!sleep_for(2ms, stop)) return unavailable("cancelled");
  }
}

Status ChangeStream::take(WireReader message) {
  if (message.tag() == 'k') {
    const auto sent = message.number<uint64_t>();
    if (transaction_.commit == 0) position_ = std::max(position_, sent);
    message.number<uint64_t>();
    asked_ |= message.tag() != 0;
    return {};
  }
  message.bytes(3 * sizeof(uint64_t));
  switch (const char action = message.tag()) {
    case 'B':
      transaction_ = {.commit = message.number<uint64_t>(),
                      .time_ms = (message.number<int64_t>() / 1000) + postgres_epoch_ms,
                      .id = message.number<uint32_t>()};
      return {};
    case 'C':
      message.bytes(1 + sizeof(uint64_t));
      position_ = message.number<uint64_t>();
      transaction_ = {};
      return {};
    case 'R':
      return take_relation(message);
    case 'T':
      batch_.add(next(Form::truncate));
      return {};
    case 'I':
    case 'U':
    case 'D':
      return take_row(action, message);
    default:
      return {};
  }
}

Status ChangeStream::take_relation(WireReader& message) {
  if (message.number<uint32_t>() != table_.oid()) return {};  // a partition
  message.name();
  message.name();
  message.tag();
  std::vector<std::pair<std::string, uint32_t>> columns(message.number<uint16_t>());
  for (auto& [name, type] : columns) {
    message.tag();  // with REPLICA IDENTITY FULL, this calls every column part of the key
    name = message.name();
    type = message.number<uint32_t>();
    message.number<uint32_t>();
  }
  layout_ = WEIR_TRY(table_.layout_of(columns));
  present_layout_ = WEIR_TRY(table_.describe());
  reads_all_again_ = table_.has_computed_columns();
  return {};
}

ChangeBatch::Change ChangeStream::next(Form form) {
  // Rows' own positions do not rise across transactions. Place 0 is a snapshot's.
  return {form, make_version(generation_, transaction_.commit, ++transaction_.changes), transaction_.commit,
          transaction_.time_ms};
}

Status ChangeStream::take_row(char action, WireReader& message) {
  if (message.number<uint32_t>() != table_.oid() || !layout_)
    return fatal("the publication {} holds another table too; remove that from it", table_.publication());
  const char kind = message.tag();
  if (action == 'D') {
    batch_.add(next(Form::erasure), layout_, read_cells(message, layout_->columns.size(), old_));
  } else if (kind == 'N') {
    add_row(read_cells(message, layout_->columns.size(), new_));
  } else {
    take_update(message, kind);
  }
  return {};
}

// `kind` is O if the whole old row comes first, and K if only its key does.
void ChangeStream::take_update(WireReader& message, char kind) {
  const std::string_view old_bytes = read_cells(message, layout_->columns.size(), old_);
  message.tag();
  std::string_view new_bytes = read_cells(message, layout_->columns.size(), new_);
  for (size_t index = 0; index < new_.size(); ++index) {
    if (!is_unchanged(new_[index]) || old_[index].kind != WireCell::Kind::text) continue;
    if (kind != 'O' && !std::ranges::contains(layout_->key, index)) continue;
    new_[index] = old_[index];
    new_bytes = {};
  }
  if (std::ranges::any_of(layout_->key, [&](size_t index) { return old_[index] != new_[index]; }))
    batch_.add(next(Form::erasure), layout_, old_bytes);
  add_row(new_bytes);
}

// `bytes` is empty if `new_` has been edited.
void ChangeStream::add_row(std::string_view bytes) {
  if (reads_all_again_ || std::ranges::any_of(new_, is_unchanged)) {
    batch_.add_incomplete(next(Form::cells), layout_, new_, transaction_.id);
  } else if (bytes.empty()) {
    batch_.add(next(Form::cells), layout_, new_);
  } else {
    batch_.add(next(Form::cells), layout_, bytes);
  }
}

Status ChangeStream::confirm(uint64_t position) {
  confirmed_ = position;
  asked_ = false;
  std::string status = "r";
  const auto now_us = static_cast<uint64_t>(Clock::system().epoch_ms() - postgres_epoch_ms) * 1000;
  for (const uint64_t number : {position_, position, position, now_us})
    status.append_range(std::bit_cast<std::array<char, sizeof number>>(std::byteswap(number)));
  status.push_back(0);
  return replication_->write_copy(status);
}

Status ChangeStream::end(uint64_t position, const std::stop_token& deadline) {
  replication_->cancel = deadline;
  WEIR_TRY(confirm(position));
  WEIR_TRY(replication_->write_copy({}));
  const Instant limit = Clock::system().now() + 2s;
  while (Clock::system().now() < limit && !deadline.stop_requested()) {
    if (WEIR_TRY(replication_->read_copy(50ms)) == "") break;
  }
  return {};
}

}  // namespace weir::connectors
