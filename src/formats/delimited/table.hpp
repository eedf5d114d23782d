#pragma once

#include <memory>

#include "base/error.hpp"
#include "formats/delimited/splitter.hpp"
#include "record/batch.hpp"

namespace weir::formats {

/// The delimited rows in a batch's input. A cell is not looked at until an expression asks for it.
class DelimitedTable final : public Table {
 public:
  /// A table that lives as long as `batch`.
  static DelimitedTable& make(Batch& batch, std::shared_ptr<const DelimitedLayout> layout,
                              size_t expected_rows);

  DelimitedTable(std::string_view text, std::shared_ptr<const DelimitedLayout> layout);

  /// Takes the next row from `splitter`, whose text is part of the batch's input. An empty row is absent.
  Result<Value> add(Splitter& splitter, Splitter::Line& line);

  /// Takes all of the text at once, if it is `lines` whole lines that each hold one row and no quote.
  /// Otherwise it takes nothing and returns false.
  bool add_plain_lines(size_t lines);
  /// Whether that was done. Then every cell lies in the batch's input.
  bool is_plain() const { return stride_ == width_; }
  /// Without its line end.
  std::string_view line(uint32_t row) const {
    const uint32_t* bounds = &bounds_[row * stride_];
    return {text_.data() + bounds[0], bounds[width_] - bounds[0] - 1 - carriage_return_};
  }

  /// `column` counts from 0, in the order of `fields`.
  Value cell(uint32_t row, size_t column, Arena& arena) const {
    std::string_view text = cell_at(text_, &bounds_[(row * stride_) + column]);
    if (column + 1 == width_) text.remove_suffix(carriage_return_);
    return layout_->dialect.read_cell(text, arena);
  }

  Value field(uint32_t row, std::string_view name, Arena& arena) const override;
  std::span<const Member> fields(uint32_t row, Arena& arena) const override;
  size_t typical_row_bytes() const override { return text_.size() / std::max<size_t>(rows_, 1); }

 private:
  Status check(const Splitter::Line& line, const uint32_t* bounds) const;
  bool is_blank_row(std::string_view bytes) const;
  bool are_plain(size_t lines) const;

  std::string_view text_;
  std::shared_ptr<const DelimitedLayout> layout_;
  size_t width_;
  bool all_utf8_;
  std::vector<uint32_t> bounds_;
  // Plain lines follow each other with no gap, so one bound ends a row and starts the next.
  size_t stride_ = width_ + 1;
  size_t carriage_return_ = 0;  // 1 if each plain line ends in one
  uint32_t rows_ = 0;
};

}  // namespace weir::formats
