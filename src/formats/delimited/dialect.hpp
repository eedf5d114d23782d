#pragma once

#include <string_view>

#include "base/arena.hpp"
#include "base/buffer.hpp"
#include "formats/column_names.hpp"

namespace weir::formats {

/// The delimiters that a file can have without an option saying so.
inline constexpr std::string_view usual_delimiters = ",;\t|";

/// How the cells of CSV or TSV are spelled.
struct Dialect {
  char delimiter = ',';
  bool quotes = true;
  /// A spreadsheet runs a cell that starts with `=`, `+`, `-` or `@`, so it is written after an apostrophe.
  bool guards_formulas = true;
  bool space_after_delimiter = false;

  /// The text of a cell as it stands in the file.
  Value read_cell(std::string_view cell, Arena& arena) const {
    if (!cell.empty() && cell[0] <= '\'') [[unlikely]]
      return read_unusual_cell(cell, arena);
    return Value::string(cell).stable();
  }

  void write_cell(std::string_view text, Buffer& out) const;

  /// Whether the quote at `at`, which is outside quotes, opens a cell. Elsewhere it is text: `5" disk`.
  bool opens_cell(std::string_view text, size_t at) const {
    if (space_after_delimiter && at > 0 && text[at - 1] == ' ') --at;
    return at == 0 || text[at - 1] == delimiter || text[at - 1] == '\n';
  }

 private:
  Value read_unusual_cell(std::string_view cell, Arena& arena) const;
};

struct DelimitedLayout {
  Dialect dialect;
  ColumnNames columns;
};

/// Digits with an optional sign, point and exponent.
bool looks_numeric(std::string_view text);

}  // namespace weir::formats
