#include "formats/delimited/table.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/byte_scan.hpp"

namespace weir::formats {

DelimitedTable& DelimitedTable::make(Batch& batch, std::shared_ptr<const DelimitedLayout> layout,
                                     size_t expected_rows) {
  const auto table = std::make_shared<DelimitedTable>(batch.input().view(), std::move(layout));
  table->bounds_.reserve(std::min(expected_rows * (table->width_ + 1), 2 * table->text_.size()));
  batch.keep_alive(table, table->bounds_.capacity() * sizeof(uint32_t));
  return *table;
}

DelimitedTable::DelimitedTable(std::string_view text, std::shared_ptr<const DelimitedLayout> layout)
    : text_(text), layout_(std::move(layout)), width_(layout_->columns.size()), all_utf8_(is_utf8(text)) {}

Status DelimitedTable::check(const Splitter::Line& line, const uint32_t* bounds) const {
  if (!line.problem.empty()) return bad_record("{}", line.problem);
  if (!all_utf8_ && !is_utf8(line.bytes))
    return bad_record("the row is not UTF-8; set `encoding`, such as windows-1252");
  size_t cells = line.cells;
  while (cells > width_ && trim(cell_at(text_, bounds + cells - 1)).empty()) --cells;
  if (cells == width_) return {};
  return bad_record("the row has {}, but the header has {}", counted(cells, "field"), width_);
}

inline bool DelimitedTable::is_blank_row(std::string_view bytes) const {
  const char delimiter = layout_->dialect.delimiter;
  return std::ranges::all_of(bytes, [&](char c) { return c == delimiter || c == ' ' || c == '\t'; });
}

// There are as many marks as cells, so if each row's last mark is a line end, every row has all its cells.
bool DelimitedTable::are_plain(size_t lines) const {
  for (size_t row = 0; row < lines; ++row) {
    const std::string_view whole(text_.data() + bounds_[row * width_],
                                 text_.data() + bounds_[(row + 1) * width_]);
    if (whole.size() < 3 || whole.back() != '\n') return false;
    if (carriage_return_ == 1 && whole[whole.size() - 2] != '\r') return false;
    if (line(row).ends_with('\r') || is_blank_row(line(row))) return false;
  }
  return true;
}

bool DelimitedTable::add_plain_lines(size_t lines) {
  if (!all_utf8_ || !text_.ends_with('\n') || text_.contains('"')) return false;
  const char delimiter = layout_->dialect.delimiter;
  if (count_byte(text_, delimiter) != lines * (width_ - 1)) return false;
  thread_local std::vector<uint64_t> marks;
  const std::array special = {delimiter, '\n'};
  mark_bytes(text_, {special.data(), special.size()}, marks);
  bounds_.resize(1 + (lines * width_) + 8);
  list_marks(marks, &bounds_[1]);
  stride_ = width_;
  carriage_return_ = text_.ends_with("\r\n") ? 1 : 0;
  if (are_plain(lines)) {
    rows_ = lines;
    return true;
  }
  bounds_.clear();
  stride_ = width_ + 1;
  carriage_return_ = 0;
  return false;
}

Result<Value> DelimitedTable::add(Splitter& splitter, Splitter::Line& line) {
  const size_t first = bounds_.size();
  line = splitter.next(bounds_);
  // The splitter counts from the start of its own text.
  if (const uint32_t shift = line.bytes.data() - text_.data() - bounds_[first]; shift != 0) {
    for (uint32_t& bound : std::span(bounds_).subspan(first)) bound += shift;
  }
  if (is_blank_row(line.bytes)) {
    bounds_.resize(first);
    return Value();
  }
  if (line.cells != width_ || !line.problem.empty() || !all_utf8_) [[unlikely]] {
    const Status status = check(line, &bounds_[first]);
    bounds_.resize(status ? first + width_ + 1 : first);
    WEIR_TRY(status);
  }
  return Value::table_row(*this, rows_++);
}

Value DelimitedTable::field(uint32_t row, std::string_view name, Arena& arena) const {
  const size_t column = layout_->columns.find(name);
  return column == ColumnNames::missing ? Value() : cell(row, column, arena);
}

std::span<const Member> DelimitedTable::fields(uint32_t row, Arena& arena) const {
  auto* members = arena.allocate<Member>(width_);
  for (size_t i = 0; i < width_; ++i) members[i] = {layout_->columns.key(i), cell(row, i, arena)};
  return {members, width_};
}

}  // namespace weir::formats
