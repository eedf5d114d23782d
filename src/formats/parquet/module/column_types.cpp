#include "formats/parquet/module/column_types.hpp"

#include <arrow/extension/json.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <cmath>

#include "formats/column_names.hpp"
#include "formats/exact_number.hpp"
#include "formats/parquet/module/dictionaries.hpp"

namespace weir::formats {
namespace {

using arrow::Type;

// An object with more keys than this is a map, and each would be a nearly empty column.
constexpr size_t most_fields = 256;
constexpr unsigned most_depth = 16;

// Whether the nearest double prints as the same digits.
bool fits_double(std::string_view text, double number) {
  constexpr size_t always_exact = 15;
  constexpr size_t ever_needed = 17;
  if (text.size() <= always_exact && std::isnormal(number)) return true;
  return (text.size() <= ever_needed || text.find_first_of(".eE") != std::string_view::npos) &&
         exact_double(text);
}

// What has been seen of one column.
class Shape {
 public:
  void observe(Value value, Arena& arena, unsigned depth) {
    if (value.kind() <= Kind::null || id_ == Type::EXTENSION) return;
    const Type::type id = depth > most_depth ? Type::EXTENSION : id_of(value);
    if (id != id_) id_ = id_ == Type::NA ? id : merged(id);
    if (id_ == Type::LIST) {
      children_.resize(1);
      for (const Value element : value.elements(arena)) children_[0].observe(element, arena, depth + 1);
    } else if (id_ == Type::STRUCT) {
      observe_members(value, arena, depth);
    }
  }

  TypePointer type() const {
    switch (id_) {
      case Type::NA:
        return arrow::null();
      case Type::BOOL:
        return arrow::boolean();
      case Type::INT64:
        return arrow::int64();
      case Type::DOUBLE:
        return long_integers_ ? arrow::extension::json() : arrow::float64();
      case Type::STRING:
        return arrow::utf8();
      case Type::BINARY:
        return arrow::binary();
      case Type::LIST:
        return arrow::list(children_[0].type());
      case Type::STRUCT:
        return arrow::struct_(fields());
      default:
        return arrow::extension::json();
    }
  }

 private:
  Type::type id_of(Value value) {
    if (value.is(Kind::string)) return value.form() == Value::Form::bytes ? Type::BINARY : Type::STRING;
    if (value.is(Kind::boolean)) return Type::BOOL;
    if (!value.is(Kind::number)) return value.is(Kind::array) ? Type::LIST : Type::STRUCT;
    const Value number = value.parsed_number();
    if (number.form() == Value::Form::integer) {
      long_integers_ |= !is_exact_as_double(number.as_integer());
      return Type::INT64;
    }
    const bool exact = value.form() == Value::Form::real || fits_double(value.raw(), number.as_double());
    return exact ? Type::DOUBLE : Type::EXTENSION;
  }

  Type::type merged(Type::type id) const {
    const auto [low, high] = std::minmax(id, id_);
    if (low == Type::INT64 && high == Type::DOUBLE) return Type::DOUBLE;
    return low == Type::STRING && high == Type::BINARY ? Type::BINARY : Type::EXTENSION;
  }

  void observe_members(Value object, Arena& arena, unsigned depth) {
    size_t expected = 0;
    for (const Member& member : object.members(arena)) {
      size_t child = names_.find(member.name(), expected);
      if (child == ColumnNames::missing) {
        child = names_.size();
        if (child == most_fields) {
          id_ = Type::EXTENSION;
          return;
        }
        names_.add(member.name());
        children_.emplace_back();
      }
      children_[child].observe(member.value, arena, depth + 1);
      expected = child + 1;
    }
  }

  arrow::FieldVector fields() const {
    arrow::FieldVector fields;
    for (size_t i = 0; i < names_.size(); ++i)
      fields.push_back(arrow::field(std::string(names_.name(i)), children_[i].type()));
    return fields;
  }

  Type::type id_ = Type::NA;  // EXTENSION stands for JSON
  bool long_integers_ = false;
  ColumnNames names_;
  std::vector<Shape> children_;
};

TypePointer restored_struct(const TypePointer& inferred, const TypePointer& source) {
  if (source->id() != Type::STRUCT) return inferred;
  arrow::FieldVector fields = inferred->fields();
  for (auto& field : fields) {
    if (const auto original = static_cast<const arrow::StructType&>(*source).GetFieldByName(field->name()))
      field = field->WithType(restored_type(field->type(), original->type()));
  }
  return arrow::struct_(fields);
}

}  // namespace

TypePointer arrow_type(ColumnType type) {
  if (type.name == ColumnType::Name::decimal) return arrow::decimal128(type.precision, type.scale);
  // In the order of `ColumnType::Name`.
  const std::array types = {arrow::utf8(),    arrow::int32(),
                            arrow::int64(),   arrow::float64(),
                            arrow::boolean(), arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
                            arrow::date32(),  TypePointer(),
                            arrow::binary(),  arrow::extension::json()};
  return types.at(std::to_underlying(type.name));
}

TypePointer infer_type(std::span<const Value> values, Arena& arena) {
  Shape shape;
  for (const Value value : values) shape.observe(value, arena, 0);
  return shape.type();
}

TypePointer restored_type(const TypePointer& inferred, const TypePointer& source) {
  const Type::type id = source->id();
  const bool is_number = arrow::is_floating(id) || arrow::is_decimal(id);
  switch (inferred->id()) {
    case Type::NA:
      return source;
    case Type::STRING:
      return arrow::is_temporal(id) || id == Type::BINARY ? source : inferred;
    case Type::INT64:
      return is_number || arrow::is_integer(id) ? source : inferred;
    case Type::DOUBLE:
      return is_number ? source : inferred;
    case Type::LIST:
      if (id != Type::LIST) return inferred;
      return arrow::list(restored_type(inferred->field(0)->type(), source->field(0)->type()));
    case Type::STRUCT:
      return id == Type::MAP ? source : restored_struct(inferred, source);
    default:
      return arrow::is_decimal(id) || id == Type::MAP || id == Type::UINT64 ? source : inferred;
  }
}

TypePointer common_type(const TypePointer& left, const TypePointer& right) {
  if (right->id() == Type::NA || left->Equals(right)) return left;
  if (left->id() == Type::NA) return right;
  const auto both = [&](auto test) { return test(left->id()) && test(right->id()); };
  if (both([](Type::type id) { return arrow::is_integer(id); })) return arrow::int64();
  if (both([](Type::type id) { return arrow::is_numeric(id); })) return arrow::float64();
  if (both([](Type::type id) { return arrow::is_string(id); })) return arrow::utf8();
  if (both([](Type::type id) { return arrow::is_base_binary_like(id); })) return arrow::binary();
  if (both([](Type::type id) { return id == Type::LIST; }))
    return arrow::list(common_type(left->field(0)->type(), right->field(0)->type()));
  if (both([](Type::type id) { return id == Type::STRUCT; })) {
    const arrow::FieldVector fields = common_fields(left->fields(), right->fields());
    if (fields.size() <= most_fields) return arrow::struct_(fields);
  }
  return arrow::extension::json();
}

arrow::FieldVector common_fields(arrow::FieldVector left, const arrow::FieldVector& right) {
  ColumnNames names;
  for (const auto& field : left) names.add_distinct(field->name());
  for (const auto& field : right) {
    const size_t at = names.find(field->name());
    const TypePointer type = without_dictionaries(field->type());
    if (at == ColumnNames::missing) {
      left.push_back(arrow::field(field->name(), type));
    } else {
      left[at] = arrow::field(field->name(), common_type(left[at]->type(), type));
    }
  }
  return left;
}

TypePointer storable_type(const TypePointer& type) {
  if (type->id() != Type::LIST && type->id() != Type::STRUCT) return type;
  if (type->num_fields() == 0) return arrow::extension::json();
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(storable_type(field->type()));
  return type->id() == Type::LIST ? arrow::list(fields[0]) : arrow::struct_(fields);
}

}  // namespace weir::formats
