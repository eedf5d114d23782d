#include "formats/parquet/module/noted_columns.hpp"

#include <arrow/array/array_dict.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/util.h>
#include <arrow/extension/json.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "base/text.hpp"
#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/arrow_table.hpp"
#include "formats/parquet/module/column_builder.hpp"
#include "formats/parquet/module/dictionaries.hpp"

namespace weir::formats {
namespace {

using Batch = std::shared_ptr<arrow::RecordBatch>;

Result<Batch> with_column(const Batch& columns, const std::string& name,
                          const std::shared_ptr<arrow::Array>& column) {
  const int at = columns->schema()->GetFieldIndex(name);
  const auto field = arrow::field(name, column->type());
  return checked(at < 0 ? columns->AddColumn(columns->num_columns(), field, column)
                        : columns->SetColumn(at, field, column));
}

// Null if nothing is known.
TypePointer noted_type(std::string_view name, const TypePointer& inferred, const TypeNotes& notes) {
  if (notes.declared != nullptr) {
    const auto found = std::ranges::find(*notes.declared, name, &TypedColumns::value_type::first);
    if (found != notes.declared->end()) {
      const bool any = found->second.name == ColumnType::Name::json;
      // 5.0 is an integer too.
      const bool whole =
          inferred->id() == arrow::Type::DOUBLE && arrow::is_integer(arrow_type(found->second)->id());
      return any || whole ? arrow_type(found->second) : restored_type(inferred, arrow_type(found->second));
    }
  }
  const auto* source = dynamic_cast<const ArrowTable*>(notes.source);
  const auto field = source == nullptr ? nullptr : source->batch()->schema()->GetFieldByName(name);
  return field == nullptr ? nullptr : restored_type(inferred, without_dictionaries(field->type()));
}

}  // namespace

Result<std::shared_ptr<arrow::Array>> build_noted_column(std::string_view name, std::span<const Value> values,
                                                         const TypeNotes& notes, Arena& arena) {
  const TypePointer inferred = infer_type(values, arena);
  for (const TypePointer& type : {noted_type(name, inferred, notes), inferred, arrow::extension::json()}) {
    if (type == nullptr) continue;
    if (auto column = WEIR_TRY(build_column(values, type, arena)).array) return column;
  }
  return fatal("the column \"{}\" is too large", printable(name));
}

Result<Batch> with_declared_types(Batch columns, const TypedColumns& declared) {
  for (const auto& [name, declared_type] : declared) {
    const TypePointer type = arrow_type(declared_type);
    const std::shared_ptr<arrow::Array> column = columns->GetColumnByName(name);
    if (column == nullptr || without_dictionaries(column->type())->Equals(type)) continue;
    if (const auto typed = WEIR_TRY(convert_column(column, type)))
      columns = WEIR_TRY(with_column(columns, name, typed));
  }
  return columns;
}

Result<Batch> with_optional_columns(Batch columns, const TypedColumns& declared) {
  const auto is_missing = [&](const auto& column) {
    return columns->schema()->GetFieldIndex(column.first) < 0;
  };
  if (std::ranges::any_of(declared,
                          [&](const auto& column) { return !column.second.optional && is_missing(column); }))
    return columns;
  for (const auto& column : declared) {
    if (!is_missing(column)) continue;
    const auto nulls =
        WEIR_TRY(checked(arrow::MakeArrayOfNull(arrow_type(column.second), columns->num_rows())));
    columns = WEIR_TRY(with_column(columns, column.first, nulls));
  }
  return columns;
}

Result<Batch> with_provenance(Batch columns, std::span<const Row> rows) {
  const std::string_view origin = rows[0].record->origin->name;
  arrow::StringBuilder name;
  WEIR_TRY(checked(name.Append(is_utf8(origin) ? origin : printable(origin))));
  arrow::Int32Builder zeros;
  WEIR_TRY(checked(zeros.AppendEmptyValues(std::ssize(rows))));
  const auto files = std::make_shared<arrow::DictionaryArray>(
      arrow::dictionary(arrow::int32(), arrow::utf8()), WEIR_TRY(checked(zeros.Finish())),
      WEIR_TRY(checked(name.Finish())));
  arrow::Int64Builder positions;
  WEIR_TRY(checked(positions.Reserve(std::ssize(rows))));
  for (const Row& row : rows) positions.UnsafeAppend(row.record->position);
  columns = WEIR_TRY(with_column(columns, "_file", files));
  return with_column(columns, "_row", WEIR_TRY(checked(positions.Finish())));
}

}  // namespace weir::formats
