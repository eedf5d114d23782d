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

  Value field(uint32_t row, std::string_view name, Arena& arena) const override;
  std::span<const Member> fields(uint32_t row, Arena& arena) const override;
  size_t typical_row_bytes() const override { return text_.size() / std::max<size_t>(rows_, 1); }

 private:
  Status check(const Splitter::Line& line, const uint32_t* bounds) const;
  Value cell(uint32_t row, size_t column, Arena& arena) const {
    return layout_->dialect.read_cell(cell_at(text_, &bounds_[(row * (width_ + 1)) + column]), arena);
  }

  std::string_view text_;
  std::shared_ptr<const DelimitedLayout> layout_;
  size_t width_;
  bool all_utf8_;
  std::vector<uint32_t> bounds_;
  uint32_t rows_ = 0;
};

}  // namespace weir::formats
