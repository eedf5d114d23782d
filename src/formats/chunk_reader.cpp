#include "formats/chunk_reader.hpp"

#include <cstring>

#include "base/byte_order_mark.hpp"
#include "formats/byte_scan.hpp"
#include "formats/oversized.hpp"
#include "record/limits.hpp"
#include "record/source.hpp"

namespace weir::formats {
namespace {

void drop_front(Buffer& text, size_t bytes) {
  if (bytes == 0) return;
  std::memmove(text.data(), text.data() + bytes, text.size() - bytes);
  text.truncate(text.size() - bytes);
}

}  // namespace

std::string oversized_reason() {
  return fmt::format("the record is larger than the limit of {} MiB", max_record_bytes >> 20);
}

void refuse_oversized(Batch& batch, std::string_view start, const Origin* origin, int64_t position) {
  constexpr size_t kept_bytes = 1024;
  const std::string_view kept = batch.arena().copy(start.substr(0, kept_bytes));
  batch.decode = [kept, origin, position](Batch& own) {
    own.refuse(own.make_row(Value::bytes(kept), kept, origin, position),
               oversized_reason().append(only_start_is_kept));
  };
}

Status ChunkReader::check_start(Buffer& text) {
  const std::string_view start = text.view();
  if (start.size() < byte_order_mark.size() && byte_order_mark.starts_with(start)) return {};
  start_checked_ = true;
  if (start.starts_with(byte_order_mark)) {
    drop_front(text, byte_order_mark.size());
    place_.offset += byte_order_mark.size();
  } else if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    return fatal("it is not UTF-8; if it is UTF-16, set `encoding: utf-16`");
  } else if (start.starts_with("\x1F\x8B") || start.starts_with("\x28\xB5\x2F\xFD")) {
    return fatal("it is compressed; set `compression: {}`", start[0] == '\x1F' ? "gzip" : "zstd");
  }
  return {};
}

Result<bool> ChunkReader::read_more(Buffer& text) {
  if (ended_) return false;
  // A batch's input fits one allocation of `batch_bytes`, unless its first record is long.
  const size_t spare = Source::batch_bytes - Buffer::padding - 1;
  const size_t wanted = text.size() < spare / 2 ? spare - text.size() : spare;
  char* to = text.reserve(wanted);
  const size_t count = WEIR_TRY(input_.bytes->read({to, wanted}));
  text.commit(to + count);
  if (!start_checked_) WEIR_TRY(check_start(text));
  ended_ = count == 0 && !may_grow();
  return count > 0;
}

Result<bool> ChunkReader::fill(Buffer& text) {
  if (unread_.empty()) return read_more(text);
  text.append(unread_.view());
  unread_.clear();
  return true;
}

Result<std::string_view> ChunkReader::peek(FunctionRef<bool(std::string_view)> enough) {
  while (!enough(unread_.view()) && WEIR_TRY(read_more(unread_))) {
  }
  return unread_.view();
}

void ChunkReader::skip(size_t bytes) {
  place_.offset += bytes;
  place_.line += static_cast<int64_t>(count_byte(unread_.view().substr(0, bytes), '\n'));
  drop_front(unread_, bytes);
}

void ChunkReader::resume() {
  if (input_.resume.offset <= place_.offset) return;
  place_ = input_.resume;
  input_.bytes->seek(place_.offset, std::nullopt);
  unread_.clear();
  start_checked_ = true;
  ended_ = false;
}

Result<bool> ChunkReader::skip_long_line(Buffer& text) {
  while (WEIR_TRY(read_more(text))) {
    const size_t end = text.view().find('\n');
    const size_t dropped = end == std::string_view::npos ? text.size() : end + 1;
    place_.offset += dropped;
    drop_front(text, dropped);
    if (end != std::string_view::npos) {
      ++place_.line;
      return true;
    }
  }
  return false;
}

ChunkReader::Chunk ChunkReader::finish(Batch& batch, size_t size, LineEnds line_ends) {
  Buffer& text = batch.input();
  unread_.append(text.view().substr(size));
  text.truncate(size);
  text.terminate();
  Chunk chunk{batch.add_origin({input_.name, "line"}), place_.line};
  if (line_ends == LineEnds::found) {
    chunk.line_end_places = batch.arena().copy(find_bytes(text.view(), '\n', places_));
    chunk.line_ends = chunk.line_end_places.size();
  } else {
    chunk.line_ends = count_byte(text.view(), '\n');
  }
  place_.offset += size;
  place_.line += static_cast<int64_t>(chunk.line_ends);
  return chunk;
}

Result<std::optional<ChunkReader::Chunk>> ChunkReader::next(Batch& batch, Cut cut, LineEnds line_ends) {
  if (in_long_line_) in_long_line_ = !WEIR_TRY(skip_long_line(unread_));
  if (in_long_line_) return std::nullopt;

  Buffer& text = batch.input();
  text.reserve(std::max(unread_.size(), Source::batch_bytes - Buffer::padding - 1));
  for (size_t seen = 0; WEIR_TRY(fill(text)); seen = start_checked_ ? text.size() : 0) {
    if (text.empty()) continue;  // it was only a byte-order mark
    if (const size_t size = cut(text.view(), seen); size > 0) return finish(batch, size, line_ends);
    if (text.size() <= max_record_bytes + 1) continue;  // a carriage return does not count
    if (text.view().contains('\n')) {
      return fatal("the record that starts on line {} is larger than the limit of {} MiB; {}", place_.line,
                   max_record_bytes >> 20, "is a quote or bracket not closed?");
    }
    const Buffer line = std::exchange(text, Buffer());
    place_.offset += line.size();
    in_long_line_ = true;
    const Chunk chunk = finish(batch, 0, line_ends);
    refuse_oversized(batch, line.view(), chunk.origin, chunk.first_line);
    return chunk;
  }
  if (ended_ && !text.empty()) return finish(batch, text.size(), line_ends);
  unread_.append(text.view());
  text.clear();
  return std::nullopt;
}

}  // namespace weir::formats
