#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "formats/column_names.hpp"

namespace weir::formats {

/// One value of a column. Times are ISO 8601 text, decimals keep their digits, and a map is an object.
Value read_cell(const arrow::Array& column, int64_t row, Arena& arena);

/// Whether a column of this type holds JSON text.
bool is_json(const arrow::DataType& type);

/// Arrow columns, seen as rows.
class ArrowTable final : public Table {
 public:
  explicit ArrowTable(std::shared_ptr<arrow::RecordBatch> batch);

  Value field(uint32_t row, std::string_view name, Arena& arena) const override;
  std::span<const Member> fields(uint32_t row, Arena& arena) const override;
  size_t typical_row_bytes() const override { return row_bytes_; }

  const std::shared_ptr<arrow::RecordBatch>& batch() const { return batch_; }

 private:
  std::shared_ptr<arrow::RecordBatch> batch_;
  arrow::ArrayVector columns_;
  ColumnNames names_;
  size_t row_bytes_;
};

}  // namespace weir::formats
