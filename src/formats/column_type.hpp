#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "record/row.hpp"

namespace weir::formats {

struct ColumnType {
  enum class Name : uint8_t { string, int32, int64, real, boolean, timestamp, date, decimal, binary, json };

  Name name = Name::string;
  int precision = 0;  ///< For a decimal.
  int scale = 0;
  bool optional = false;  ///< Whether it is written with a `?`. In a file, every column can hold nulls.
};

using TypedColumns = std::vector<std::pair<std::string, ColumnType>>;

Result<ColumnType> parse_column_type(std::string_view text);

/// A table whose file says what its columns hold.
class TypedTable : public Table {
 public:
  /// Whether there is such a column, all its values are of this type, and none is null unless it is optional.
  /// False only means that the rows have to be looked at.
  virtual bool proves(std::string_view column, ColumnType type) const = 0;

 protected:
  ~TypedTable() = default;
};

/// What is known of the types of an origin's rows, which JSON values cannot say themselves. It stands in for
/// the origin's details, and reads as they do.
class TypeNotes final : public Table {
 public:
  /// Empty notes if the origin has none.
  static TypeNotes of(const Origin& origin);
  /// For `Origin::details`.
  Value store(Arena& arena) const { return Value::table_row(*arena.make(*this), 0); }

  Value field(uint32_t row, std::string_view name, Arena& arena) const override;
  std::span<const Member> fields(uint32_t row, Arena& arena) const override;
  size_t typical_row_bytes() const override { return sizeof(TypeNotes); }

  Value details;
  bool is_text = false;                    ///< As the cells of CSV are, whatever they spell.
  const TypedColumns* declared = nullptr;  ///< By a `validate` step.
  const TypedTable* source = nullptr;      ///< Which the rows were read from.
};

}  // namespace weir::formats
