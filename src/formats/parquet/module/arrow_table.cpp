#include "formats/parquet/module/arrow_table.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/float16.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "formats/parquet/module/dictionaries.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

using arrow::Type;

template <class Array>
const Array& as(const arrow::Array& column) {
  return static_cast<const Array&>(column);
}

template <class Number>
Number number_at(const arrow::Array& column, int64_t row) {
  return column.data()->GetValues<Number>(1)[row];
}

Value digits(const std::string& text, Arena& arena) { return Value::number_text(arena.copy(text)); }

// Widened to a double, 1.1 would read 1.100000023841858.
Value short_real(float number, Arena& arena) {
  return std::isfinite(number) ? digits(fmt::to_string(number), arena) : Value::real(number);
}

std::string time_text(int64_t count, arrow::TimeUnit::type unit) {
  constexpr std::array<int64_t, 4> per_second = {1, 1'000, 1'000'000, 1'000'000'000};
  return format_time(Timestamp::from_units(count, per_second[unit]));
}

Value date(int64_t seconds, Arena& arena) {
  const std::string text = format_time({seconds});
  return Value::plain_string(arena.copy(std::string_view(text).substr(0, text.find('T'))));
}

Value time_of_day(int64_t count, const arrow::Array& column, Arena& arena) {
  std::string text = time_text(count, static_cast<const arrow::TimeType&>(*column.type()).unit());
  text.pop_back();
  return Value::plain_string(arena.copy(std::string_view(text).substr(text.find('T') + 1)));
}

template <class Array>
Value list(const arrow::Array& column, int64_t row, Arena& arena) {
  const auto& lists = as<Array>(column);
  const std::span elements(arena.allocate<Value>(lists.value_length(row)), lists.value_length(row));
  int64_t at = lists.value_offset(row);
  for (Value& element : elements) element = read_cell(*lists.values(), at++, arena);
  return Value::array(elements);
}

Value structure(const arrow::StructArray& column, int64_t row, Arena& arena) {
  ObjectBuilder object(arena, column.num_fields());
  for (int i = 0; i < column.num_fields(); ++i)
    object.set(column.type()->field(i)->name(), read_cell(*column.field(i), row, arena));
  return object.finish();
}

Value map(const arrow::MapArray& column, int64_t row, Arena& arena) {
  ObjectBuilder object(arena, column.value_length(row));
  for (int64_t at = column.value_offset(row); at < column.value_offset(row + 1); ++at) {
    const Value key = read_cell(*column.keys(), at, arena);
    object.set(key.is(Kind::string) ? key : Value::string(arena.copy(to_json(key))),
               read_cell(*column.items(), at, arena));
  }
  return object.finish();
}

Value extension(const arrow::ExtensionArray& column, int64_t row, Arena& arena) {
  const Value stored = read_cell(*column.storage(), row, arena);
  if (is_json(*column.type())) return parse_scratch_json(stored.raw(), arena).value_or(stored);
  if (column.extension_type()->extension_name() != "arrow.uuid") return stored;
  const std::span bytes(reinterpret_cast<const uint8_t*>(stored.raw().data()), stored.raw().size());
  std::string text = fmt::format("{:02x}", fmt::join(bytes, ""));
  for (const size_t at : {8, 13, 18, 23}) text.insert(at, "-");
  return Value::plain_string(arena.copy(text));
}

template <class Array>
Value text(const arrow::Array& column, int64_t row) {
  return Value::string_or_bytes(as<Array>(column).GetView(row)).stable();
}

// Parquet's writers are not made to check their text.
bool is_all_utf8(const arrow::Array& column) {
  if (column.type_id() == Type::DICTIONARY)
    return is_all_utf8(*as<arrow::DictionaryArray>(column).dictionary());
  const auto& strings = as<arrow::StringArray>(column);
  if (strings.length() == 0) return true;
  const std::span offsets(strings.raw_value_offsets(), strings.length() + 1);
  const std::string_view all(reinterpret_cast<const char*>(strings.raw_data()), offsets.back());
  const auto splits_a_character = [&](size_t at) { return at < all.size() && (all[at] & 0xc0) == 0x80; };
  return is_utf8(all.substr(offsets.front())) && std::ranges::none_of(offsets, splits_a_character);
}

// Arrow makes the view of a dictionary at its first use, which several threads must not do at once.
void prepare_dictionaries(const arrow::Array& column) {
  if (column.type_id() == Type::DICTIONARY) {
    as<arrow::DictionaryArray>(column).dictionary();
  } else if (column.type_id() == Type::LIST) {
    prepare_dictionaries(*as<arrow::ListArray>(column).values());
  } else if (column.type_id() == Type::MAP) {
    prepare_dictionaries(*as<arrow::MapArray>(column).keys());
    prepare_dictionaries(*as<arrow::MapArray>(column).items());
  } else if (column.type_id() == Type::STRUCT) {
    for (const auto& field : as<arrow::StructArray>(column).fields()) prepare_dictionaries(*field);
  }
}

}  // namespace

bool is_json(const arrow::DataType& type) {
  return type.id() == Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.json";
}

Value read_cell(const arrow::Array& column, int64_t row, Arena& arena) {
  constexpr int64_t seconds_a_day = 86'400;
  if (column.IsNull(row)) return Value::null();
  switch (column.type_id()) {
    case Type::BOOL:
      return Value::boolean(as<arrow::BooleanArray>(column).Value(row));
    case Type::INT8:
      return Value::integer(number_at<int8_t>(column, row));
    case Type::INT16:
      return Value::integer(number_at<int16_t>(column, row));
    case Type::INT32:
      return Value::integer(number_at<int32_t>(column, row));
    case Type::INT64:
    case Type::DURATION:
      return Value::integer(number_at<int64_t>(column, row));
    case Type::UINT8:
      return Value::integer(number_at<uint8_t>(column, row));
    case Type::UINT16:
      return Value::integer(number_at<uint16_t>(column, row));
    case Type::UINT32:
      return Value::integer(number_at<uint32_t>(column, row));
    case Type::UINT64:
      return digits(fmt::to_string(number_at<uint64_t>(column, row)), arena);
    case Type::HALF_FLOAT:
      return short_real(arrow::util::Float16::FromBits(number_at<uint16_t>(column, row)).ToFloat(), arena);
    case Type::FLOAT:
      return short_real(number_at<float>(column, row), arena);
    case Type::DOUBLE:
      return Value::real(number_at<double>(column, row));
    case Type::DECIMAL32:
      return digits(as<arrow::Decimal32Array>(column).FormatValue(row), arena);
    case Type::DECIMAL64:
      return digits(as<arrow::Decimal64Array>(column).FormatValue(row), arena);
    case Type::DECIMAL128:
      return digits(as<arrow::Decimal128Array>(column).FormatValue(row), arena);
    case Type::DECIMAL256:
      return digits(as<arrow::Decimal256Array>(column).FormatValue(row), arena);
    case Type::STRING:
    case Type::BINARY:
      return text<arrow::BinaryArray>(column, row);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return text<arrow::LargeBinaryArray>(column, row);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return text<arrow::BinaryViewArray>(column, row);
    case Type::FIXED_SIZE_BINARY:
      return Value::bytes(as<arrow::FixedSizeBinaryArray>(column).GetView(row)).stable();
    case Type::TIMESTAMP:
      return Value::plain_string(arena.copy(time_text(
          number_at<int64_t>(column, row), static_cast<const arrow::TimestampType&>(*column.type()).unit())));
    case Type::DATE32:
      return date(number_at<int32_t>(column, row) * seconds_a_day, arena);
    case Type::DATE64:
      return date(number_at<int64_t>(column, row) / 1'000, arena);
    case Type::TIME32:
      return time_of_day(number_at<int32_t>(column, row), column, arena);
    case Type::TIME64:
      return time_of_day(number_at<int64_t>(column, row), column, arena);
    case Type::LIST:
      return list<arrow::ListArray>(column, row, arena);
    case Type::LARGE_LIST:
      return list<arrow::LargeListArray>(column, row, arena);
    case Type::FIXED_SIZE_LIST:
      return list<arrow::FixedSizeListArray>(column, row, arena);
    case Type::LIST_VIEW:
      return list<arrow::ListViewArray>(column, row, arena);
    case Type::LARGE_LIST_VIEW:
      return list<arrow::LargeListViewArray>(column, row, arena);
    case Type::STRUCT:
      return structure(as<arrow::StructArray>(column), row, arena);
    case Type::MAP:
      return map(as<arrow::MapArray>(column), row, arena);
    case Type::DICTIONARY:
      return read_cell(*as<arrow::DictionaryArray>(column).dictionary(),
                       as<arrow::DictionaryArray>(column).GetValueIndex(row), arena);
    case Type::EXTENSION:
      return extension(as<arrow::ExtensionArray>(column), row, arena);
    default:
      throw LimitExceeded(fmt::format("a column of the type {} cannot be read", column.type()->ToString()));
  }
}

ArrowTable::ArrowTable(std::shared_ptr<arrow::RecordBatch> batch)
    : batch_(std::move(batch)),
      columns_(batch_->columns()),
      text_checks_(columns_.size()),
      row_bytes_(1 + (arrow::util::TotalBufferSize(*batch_) / std::max<int64_t>(batch_->num_rows(), 1))) {
  arrow::FieldVector fields = batch_->schema()->fields();
  for (size_t i = 0; i < fields.size(); ++i) {
    names_.add_distinct(fields[i]->name());
    if (names_.name(i) != fields[i]->name()) fields[i] = fields[i]->WithName(std::string(names_.name(i)));
    prepare_dictionaries(*columns_[i]);
    shortcuts_.push_back(shortcut_to(*columns_[i]));
  }
  batch_ = arrow::RecordBatch::Make(arrow::schema(std::move(fields)), batch_->num_rows(), columns_);
}

bool ArrowTable::proves(std::string_view column, ColumnType type) const {
  const size_t at = names_.find(column);
  if (at == ColumnNames::missing) return type.optional;
  if (!type.optional && columns_[at]->null_count() > 0) return false;
  if (type.name == ColumnType::Name::json) return true;
  if (!without_dictionaries(columns_[at]->type())->Equals(arrow_type(type))) return false;
  if (type.name != ColumnType::Name::string) return true;
  std::call_once(text_checks_[at].once, [&] { text_checks_[at].is_utf8 = is_all_utf8(*columns_[at]); });
  return text_checks_[at].is_utf8;
}

ArrowTable::Shortcut ArrowTable::shortcut_to(const arrow::Array& column) {
  if (column.offset() != 0) return {};
  const uint8_t* valid = column.null_count() > 0 ? column.null_bitmap_data() : nullptr;
  if (column.type_id() == Type::INT64)
    return {.valid = valid, .integers = column.data()->GetValues<int64_t>(1)};
  if (column.type_id() == Type::DOUBLE) return {.valid = valid, .reals = column.data()->GetValues<double>(1)};
  if (!column.type()->Equals(arrow::dictionary(arrow::int32(), arrow::utf8()))) return {};
  const arrow::Array& dictionary = *as<arrow::DictionaryArray>(column).dictionary();
  if (dictionary.length() > column.length() / 8 || dictionary.null_count() > 0) return {};
  Shortcut shortcut{.valid = valid, .indexes = column.data()->GetValues<int32_t>(1)};
  shortcut.entries.reserve(dictionary.length());
  for (int64_t i = 0; i < dictionary.length(); ++i)
    shortcut.entries.push_back(text<arrow::BinaryArray>(dictionary, i));
  return shortcut;
}

inline Value ArrowTable::cell(size_t column, uint32_t row, Arena& arena) const {
  const Shortcut& shortcut = shortcuts_[column];
  if (shortcut.valid != nullptr && !arrow::bit_util::GetBit(shortcut.valid, row)) return Value::null();
  if (shortcut.integers != nullptr) return Value::integer(shortcut.integers[row]);
  if (shortcut.reals != nullptr) return Value::real(shortcut.reals[row]);
  if (shortcut.indexes != nullptr) return shortcut.entries[shortcut.indexes[row]];
  return read_cell(*columns_[column], row, arena);
}

Value ArrowTable::field(uint32_t row, std::string_view name, Arena& arena) const {
  const size_t column = names_.find(name);
  return column == ColumnNames::missing ? Value() : cell(column, row, arena);
}

std::span<const Member> ArrowTable::fields(uint32_t row, Arena& arena) const {
  const std::span members(arena.allocate<Member>(columns_.size()), columns_.size());
  for (size_t i = 0; i < members.size(); ++i) members[i] = {names_.key(i), cell(i, row, arena)};
  return members;
}

}  // namespace weir::formats
