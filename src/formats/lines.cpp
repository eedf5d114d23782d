#include "formats/lines.hpp"

#include <cstring>

#include "formats/chunk_reader.hpp"
#include "record/limits.hpp"

namespace weir::formats {
namespace {

size_t cut_lines(std::string_view text, size_t seen) {
  const auto* last = static_cast<const char*>(::memrchr(text.data() + seen, '\n', text.size() - seen));
  return last == nullptr ? 0 : last + 1 - text.data();
}

void add_lines(Batch& batch, const ChunkReader::Chunk& chunk, BlankLines blank_lines) {
  const std::string_view text = batch.input().view();
  batch.rows.reserve(chunk.line_ends + 1);
  for (size_t index = 0, start = 0; start < text.size(); ++index) {
    const size_t end = index < chunk.line_ends ? chunk.line_end_places[index] : text.size();
    const std::string_view line = without_return({text.data() + start, end - start});
    start = end + 1;
    if (blank_lines == BlankLines::skip && is_blank(line)) continue;
    // Made in place: a copy of a row that has just been written stalls the processor.
    Row& row = batch.rows.emplace_back();
    row = batch.make_row(Value::bytes(line).stable(), line, chunk.origin,
                         chunk.first_line + static_cast<int64_t>(index));
    if (line.size() > max_record_bytes) [[unlikely]] {
      batch.refuse(row, oversized_reason());
      batch.rows.pop_back();
    }
  }
}

class LineReader final : public RecordReader {
 public:
  LineReader(Input input, std::shared_ptr<const MessageFormat> format, BlankLines blank_lines)
      : chunks_(std::move(input)), format_(std::move(format)), blank_lines_(blank_lines) {
    chunks_.resume();
  }

  Result<bool> next(Batch& batch) override {
    const auto cut = [](std::string_view text, size_t seen) { return cut_lines(text, seen); };
    const auto chunk = WEIR_TRY(chunks_.next(batch, cut, ChunkReader::LineEnds::found));
    if (!chunk || batch.decode) return chunk.has_value();
    batch.decode = [chunk = *chunk, format = format_, blank_lines = blank_lines_](Batch& own) {
      add_lines(own, chunk, blank_lines);
      format->decode(own);
    };
    return true;
  }

  Place place() const override { return chunks_.place(); }

 private:
  ChunkReader chunks_;
  std::shared_ptr<const MessageFormat> format_;
  BlankLines blank_lines_;
};

}  // namespace

std::unique_ptr<RecordReader> read_lines(Input input, std::shared_ptr<const MessageFormat> format,
                                         BlankLines blank_lines) {
  return std::make_unique<LineReader>(std::move(input), std::move(format), blank_lines);
}

}  // namespace weir::formats
