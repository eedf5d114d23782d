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
  batch.rows.reserve(chunk.line_ends + 1);
  int64_t number = chunk.first_line;
  for (std::string_view text = batch.input().view(); !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (blank_lines == BlankLines::skip && is_blank(line)) continue;
    const Row row = batch.make_row(Value::bytes(line).stable(), line, chunk.origin, number);
    if (line.size() > max_record_bytes) [[unlikely]] {
      batch.refuse(row, oversized_reason());
    } else {
      batch.rows.push_back(row);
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
    const auto chunk = WEIR_TRY(
        chunks_.next(batch, [](std::string_view text, size_t seen) { return cut_lines(text, seen); }));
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
