#include "formats/parquet/parquet.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/module.hpp"
#include "base/text.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::formats {
namespace {

Result<const ParquetModule*> arrow() { return load_module<ParquetModule>("parquet"); }

int parse_count(std::string_view text) {
  text = trim(text);
  int count = -1;
  return std::from_chars(text.begin(), text.end(), count).ptr == text.end() ? count : -1;
}

}  // namespace

Result<ColumnType> parse_column_type(std::string_view text) {
  constexpr int most_digits = 38;
  constexpr std::string_view decimal = "decimal(";
  // In the order of `ColumnType::Name`.
  const std::array<std::string, 10> names = {"string",    "int32", "int64",        "double", "boolean",
                                             "timestamp", "date",  "decimal(P,S)", "binary", "json"};
  std::string name = to_lower(text);
  if (name.ends_with('?')) name.pop_back();  // every column is optional
  if (name.starts_with(decimal) && name.ends_with(')')) {
    const auto parts =
        split(std::string_view(name).substr(decimal.size(), name.size() - decimal.size() - 1), ',');
    const ColumnType type{ColumnType::Name::decimal, parse_count(parts.front()), parse_count(parts.back())};
    if (parts.size() == 2 && type.precision >= 1 && type.precision <= most_digits && type.scale >= 0 &&
        type.scale <= type.precision) {
      return type;
    }
    return config_error("decimal(P,S) has up to {} digits P, of which S follow the point", most_digits);
  }
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return config_error("unknown type \"{}\"; there are {}", text, join(names, ", "));
  return ColumnType{static_cast<ColumnType::Name>(found - names.begin())};
}

Result<std::unique_ptr<RecordReader>> read_parquet(Input input) {
  input.bytes = WEIR_TRY(make_seekable(std::move(input.bytes)));
  return WEIR_TRY(arrow())->reader(std::move(input));
}

Result<std::unique_ptr<FileEncoder>> parquet_encoder(const ParquetOptions& options) {
  return WEIR_TRY(arrow())->encoder(options);
}

}  // namespace weir::formats
