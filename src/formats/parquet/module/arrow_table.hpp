#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <mutex>

#include "formats/column_names.hpp"
#include "formats/column_type.hpp"

namespace weir::formats {

/// One value of a column. Times are ISO 8601 text, decimals keep their digits, and a map is an object.
Value read_cell(const arrow::Array& column, int64_t row, Arena& arena);

/// Whether a column of this type holds JSON text.
bool is_json(const arrow::DataType& type);

/// Arrow columns, seen as rows.
class ArrowTable final : public TypedTable {
 public:
  explicit ArrowTable(std::shared_ptr<arrow::RecordBatch> batch);

  Value field(uint32_t row, std::string_view name, Arena& arena) const override;
  std::span<const Member> fields(uint32_t row, Arena& arena) const override;
  size_t typical_row_bytes() const override { return row_bytes_; }
  bool proves(std::string_view column, ColumnType type) const override;

  /// Its columns' names all differ.
  const std::shared_ptr<arrow::RecordBatch>& batch() const { return batch_; }

 private:
  // To the cells of the commonest kinds of column.
  struct Shortcut {
    const uint8_t* valid = nullptr;  // a bit for each row, if any is null
    const int64_t* integers = nullptr;
    const double* reals = nullptr;
    const int32_t* indexes = nullptr;
    std::vector<Value> entries;
  };
  static Shortcut shortcut_to(const arrow::Array& column);
  Value cell(size_t column, uint32_t row, Arena& arena) const;

  struct TextCheck {
    std::once_flag once;
    bool is_utf8 = false;
  };

  std::shared_ptr<arrow::RecordBatch> batch_;
  arrow::ArrayVector columns_;
  std::vector<Shortcut> shortcuts_;
  mutable std::vector<TextCheck> text_checks_;
  ColumnNames names_;
  size_t row_bytes_;
};

}  // namespace weir::formats
