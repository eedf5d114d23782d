#include "formats/parquet/module/dictionaries.hpp"

#include <arrow/array/array_dict.h>
#include <arrow/util/int_util.h>

#include "formats/parquet/module/arrow_status.hpp"

namespace weir::formats {

using arrow::Type;

TypePointer without_dictionaries(const TypePointer& type) {
  if (type->id() == Type::DICTIONARY) return static_cast<const arrow::DictionaryType&>(*type).value_type();
  if (type->id() != Type::LIST && type->id() != Type::STRUCT && type->id() != Type::MAP) return type;
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(without_dictionaries(field->type()));
  if (type->id() == Type::MAP) return std::make_shared<arrow::MapType>(fields[0]);
  return type->id() == Type::LIST ? arrow::list(fields[0]) : arrow::struct_(fields);
}

Status check_indexes(const arrow::ArrayData& column) {
  for (const auto& child : column.child_data) WEIR_TRY(check_indexes(*child));
  if (column.type->id() != Type::DICTIONARY) return {};
  arrow::ArraySpan indexes(column);
  indexes.type = static_cast<const arrow::DictionaryType&>(*column.type).index_type().get();
  return checked(arrow::internal::CheckIndexBounds(indexes, column.dictionary->length));
}

Result<std::shared_ptr<arrow::ArrayData>> without_unused_entries(
    const std::shared_ptr<arrow::ArrayData>& column) {
  if (column->type->id() == Type::DICTIONARY)
    return WEIR_TRY(checked(arrow::DictionaryArray(column).Compact()))->data();
  std::shared_ptr<arrow::ArrayData> copy = column->Copy();
  for (auto& child : copy->child_data) child = WEIR_TRY(without_unused_entries(child));
  return copy;
}

}  // namespace weir::formats
