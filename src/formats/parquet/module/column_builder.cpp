#include "formats/parquet/module/column_builder.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/util/decimal.h>

#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/arrow_table.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

using arrow::Type;

// Arrow has no builder for its JSON type, so that is built as text.
TypePointer as_built(const TypePointer& type) {
  if (is_json(*type)) return arrow::utf8();
  if (type->id() != Type::LIST && type->id() != Type::STRUCT) return type;
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(as_built(field->type()));
  return type->id() == Type::LIST ? arrow::list(fields[0]) : arrow::struct_(fields);
}

template <class Builder, class T>
bool put(arrow::ArrayBuilder& builder, const std::optional<T>& value) {
  return value && static_cast<Builder&>(builder).Append(*value).ok();
}

class Appender {
 public:
  explicit Appender(Arena& arena) : arena_(arena) {}

  /// After false the builder is of no more use but to find further misfits.
  bool append(Value value, const arrow::DataType& type, arrow::ArrayBuilder& builder) {
    if (value.kind() <= Kind::null) return builder.AppendNull().ok();
    switch (type.id()) {
      case Type::STRING:
        return put<arrow::BinaryBuilder>(builder, std::optional(text(value)));
      case Type::BINARY:
        return value.is(Kind::string) &&
               put<arrow::BinaryBuilder>(builder, std::optional(value.content(arena_)));
      case Type::EXTENSION:
        return is_json(type) && put<arrow::BinaryBuilder>(builder, std::optional(json(value)));
      case Type::LIST:
        return value.is(Kind::array) && append_list(value, type, static_cast<arrow::ListBuilder&>(builder));
      case Type::MAP:
        return value.is(Kind::object) && append_map(value, static_cast<const arrow::MapType&>(type),
                                                    static_cast<arrow::MapBuilder&>(builder));
      case Type::STRUCT:
        return value.is(Kind::object) &&
               append_struct(value, type, static_cast<arrow::StructBuilder&>(builder));
      default:
        if (value.is(Kind::string) && value.raw().empty()) return builder.AppendNull().ok();
        return append_scalar(value, type, builder);
    }
  }

 private:
  bool append_scalar(Value value, const arrow::DataType& type, arrow::ArrayBuilder& builder) {
    switch (type.id()) {
      case Type::BOOL:
        return put<arrow::BooleanBuilder>(builder, boolean(value));
      case Type::INT8:
        return put<arrow::Int8Builder>(builder, integer<int8_t>(value));
      case Type::INT16:
        return put<arrow::Int16Builder>(builder, integer<int16_t>(value));
      case Type::UINT8:
        return put<arrow::UInt8Builder>(builder, integer<uint8_t>(value));
      case Type::UINT16:
        return put<arrow::UInt16Builder>(builder, integer<uint16_t>(value));
      case Type::UINT32:
        return put<arrow::UInt32Builder>(builder, integer<uint32_t>(value));
      case Type::UINT64:
        return put<arrow::UInt64Builder>(builder, integer<uint64_t>(value));
      case Type::FLOAT:
        return put<arrow::FloatBuilder>(builder, short_real(value));
      case Type::TIME32:
        return put<arrow::Time32Builder>(builder, time_of_day(value, type));
      case Type::TIME64:
        return put<arrow::Time64Builder>(builder, time_of_day(value, type));
      case Type::INT32:
        return put<arrow::Int32Builder>(builder, integer<int32_t>(value));
      case Type::INT64:
        return put<arrow::Int64Builder>(builder, integer<int64_t>(value));
      case Type::DOUBLE:
        return put<arrow::DoubleBuilder>(builder, real(value));
      case Type::TIMESTAMP:
        return put<arrow::TimestampBuilder>(
            builder, time_units(text(value), static_cast<const arrow::TimestampType&>(type).unit()));
      case Type::DATE32:
        return put<arrow::Date32Builder>(builder, days(value));
      case Type::DECIMAL128:
        return put<arrow::Decimal128Builder>(builder,
                                             decimal(value, static_cast<const arrow::DecimalType&>(type)));
      default:
        return false;
    }
  }

  bool append_list(Value array, const arrow::DataType& type, arrow::ListBuilder& builder) {
    bool fits = builder.Append().ok();
    for (const Value element : array.elements(arena_))
      fits = fits && append(element, *type.field(0)->type(), *builder.value_builder());
    return fits;
  }

  // A map of text does not take what is not text, which would come back as another value.
  bool append_map(Value object, const arrow::MapType& type, arrow::MapBuilder& builder) {
    // Arrow's builder must not be used again once it has a key without a value.
    bool fits = !broken_map_ && builder.Append().ok();
    const bool of_text = type.item_type()->id() == Type::STRING;
    for (const auto& [key, value] : object.members(arena_)) {
      fits = fits && (value.kind() <= Kind::null || !of_text || value.is(Kind::string)) &&
             append(key, *type.key_type(), *builder.key_builder()) &&
             append(value, *type.item_type(), *builder.item_builder());
      broken_map_ |= !fits;
    }
    return fits;
  }

  bool append_struct(Value object, const arrow::DataType& type, arrow::StructBuilder& builder) {
    bool fits = builder.Append().ok();
    for (int i = 0; i < type.num_fields() && fits; ++i)
      fits = append(object.get(type.field(i)->name(), arena_), *type.field(i)->type(),
                    *builder.field_builder(i));
    return fits;
  }

  std::string_view json(Value value) {
    json_.clear();
    write_json(value, json_, arena_);
    return json_.view();
  }

  std::string_view text(Value value) { return value.is(Kind::string) ? value.text(arena_) : json(value); }

  template <class Number>
  std::optional<Number> parse(Value value) {
    const std::string_view digits = text(value);
    Number number{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
  }

  std::optional<bool> boolean(Value value) {
    if (value.is(Kind::boolean)) return value.as_boolean();
    const std::string word = to_lower(text(value));
    return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
  }

  template <class Integer>
  std::optional<Integer> integer(Value value) {
    const Value number = value.parsed_number();
    if (number.form() == Value::Form::integer && std::in_range<Integer>(number.as_integer()))
      return static_cast<Integer>(number.as_integer());
    // 5.0 is an integer too.
    return parse<Integer>(value.is(Kind::number) && std::abs(number.as_double()) < 1e15 ? number : value);
  }

  std::optional<double> real(Value value) {
    const Value number = value.parsed_number();
    if (number.form() == Value::Form::integer && !is_exact_as_double(number.as_integer()))
      return std::nullopt;
    return value.is(Kind::number) ? number.as_double() : parse<double>(value);
  }

  // One that reads back with the same digits.
  std::optional<float> short_real(Value value) {
    const std::optional<double> wide = real(value);
    if (!wide) return std::nullopt;
    const auto narrow = static_cast<float>(*wide);
    const bool same = !std::isfinite(*wide) || std::strtod(fmt::to_string(narrow).c_str(), nullptr) == *wide;
    return same ? std::optional(narrow) : std::nullopt;
  }

  static std::optional<int64_t> time_units(std::string_view text, arrow::TimeUnit::type unit) {
    constexpr std::array<int64_t, 4> per_second = {1, 1'000, 1'000'000, 1'000'000'000};
    const int64_t nanoseconds_each = per_second.back() / per_second[unit];
    const std::optional<Timestamp> time = parse_time(text);
    int64_t count = 0;
    if (!time || time->nanoseconds % nanoseconds_each != 0 ||
        __builtin_mul_overflow(time->seconds, per_second[unit], &count) ||
        __builtin_add_overflow(count, time->nanoseconds / nanoseconds_each, &count)) {
      return std::nullopt;
    }
    return count;
  }

  std::optional<int64_t> time_of_day(Value value, const arrow::DataType& type) {
    return time_units(fmt::format("1970-01-01T{}", text(value)),
                      static_cast<const arrow::TimeType&>(type).unit());
  }

  std::optional<int32_t> days(Value value) {
    constexpr int64_t per_day = 86'400'000'000;
    const std::optional<int64_t> time = time_units(text(value), arrow::TimeUnit::MICRO);
    return time && *time % per_day == 0 ? std::optional<int32_t>(*time / per_day) : std::nullopt;
  }

  std::optional<arrow::Decimal128> decimal(Value value, const arrow::DecimalType& type) {
    constexpr int32_t most_digits = arrow::Decimal128::kMaxPrecision;
    arrow::Decimal128 number;
    int32_t precision = 0;
    int32_t scale = 0;
    if (!arrow::Decimal128::FromString(text(value), &number, &precision, &scale).ok() ||
        precision > most_digits || scale > most_digits || precision - scale + type.scale() > most_digits) {
      return std::nullopt;
    }
    const arrow::Result<arrow::Decimal128> scaled = number.Rescale(scale, type.scale());
    return scaled.ok() && scaled->FitsInPrecision(type.precision()) ? std::optional(*scaled) : std::nullopt;
  }

  Arena& arena_;
  Buffer json_;
  bool broken_map_ = false;
};

}  // namespace

Result<BuiltColumn> build_column(std::span<const Value> values, const TypePointer& type, Arena& arena) {
  const TypePointer built_type = as_built(type);
  BuiltColumn column;
  const auto builder = arrow::MakeBuilder(built_type);
  if (!builder.ok()) return BuiltColumn{nullptr, {0}};
  WEIR_TRY(checked((*builder)->Reserve(std::ssize(values))));
  Appender appender(arena);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!appender.append(values[i], *type, **builder)) column.misfits.push_back(i);
  }
  if (!column.misfits.empty()) return column;
  column.array = WEIR_TRY(checked((*builder)->Finish()));
  if (!built_type->Equals(type)) column.array = WEIR_TRY(checked(column.array->View(type)));
  return column;
}

Result<std::shared_ptr<arrow::Array>> convert_column(const std::shared_ptr<arrow::Array>& column,
                                                     const TypePointer& type) {
  if (column->type()->Equals(type)) return column;
  Arena arena;
  std::vector<Value> values(column->length());
  for (int64_t i = 0; i < column->length(); ++i) values[i] = read_cell(*column, i, arena);
  return WEIR_TRY(build_column(values, type, arena)).array;
}

}  // namespace weir::formats
