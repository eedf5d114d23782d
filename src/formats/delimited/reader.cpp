#include "formats/delimited/reader.hpp"

#include "formats/column_type.hpp"
#include "formats/delimited/header.hpp"
#include "formats/delimited/refused_row.hpp"
#include "formats/delimited/table.hpp"

namespace weir::formats {
namespace {

void decode(Batch& batch, const ChunkReader::Chunk& chunk,
            const std::shared_ptr<const DelimitedLayout>& layout) {
  DelimitedTable& table = DelimitedTable::make(batch, layout, chunk.line_ends + 1);
  batch.rows.reserve(chunk.line_ends + 1);
  if (table.add_plain_lines(chunk.line_ends)) {
    for (uint32_t row = 0; row < chunk.line_ends; ++row)
      batch.rows.push_back(batch.make_row(Value::table_row(table, row), table.line(row), chunk.origin,
                                          chunk.first_line + row));
    return;
  }
  Splitter splitter(batch.input().view(), layout->dialect);
  Splitter::Line line;
  const Origin* of_refused = nullptr;
  for (int64_t number = chunk.first_line; !splitter.done(); number += line.line_ends) {
    Result<Value> body = table.add(splitter, line);
    if (!body) [[unlikely]] {
      if (of_refused == nullptr) of_refused = origin_with_layout(*chunk.origin, *layout, batch.arena());
      batch.refuse(batch.make_row(Value::bytes(line.bytes).stable(), line.bytes, of_refused, number),
                   std::move(body.error().message));
    } else if (body->present()) {
      batch.rows.push_back(batch.make_row(*body, line.bytes, chunk.origin, number));
    }
  }
}

class DelimitedReader final : public RecordReader {
 public:
  DelimitedReader(Input input, DelimitedOptions options)
      : chunks_(std::move(input)), options_(std::move(options)) {}

  Result<bool> next(Batch& batch) override {
    if (layout_ == nullptr) {
      layout_ = WEIR_TRY(read_header(chunks_, options_));
      if (layout_ == nullptr) return false;
      cutter_ = RowCutter(layout_->dialect);
      chunks_.resume();
    }
    const auto chunk = WEIR_TRY(chunks_.next(batch, cutter_, ChunkReader::LineEnds::counted));
    if (!chunk || batch.decode) return chunk.has_value();
    TypeNotes notes;
    notes.is_text = true;
    const_cast<Origin*>(chunk->origin)->details = notes.store(batch.arena());
    batch.decode = [chunk = *chunk, layout = layout_](Batch& own) { decode(own, chunk, layout); };
    return true;
  }

  Place place() const override { return chunks_.place(); }

 private:
  ChunkReader chunks_;
  DelimitedOptions options_;
  std::shared_ptr<const DelimitedLayout> layout_;
  RowCutter cutter_{options_.dialect};
};

}  // namespace

std::unique_ptr<RecordReader> read_delimited(Input input, DelimitedOptions options) {
  return std::make_unique<DelimitedReader>(std::move(input), std::move(options));
}

}  // namespace weir::formats
