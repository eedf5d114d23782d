#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace weir::connectors {

/// As much of a column's type as decides how its values are read and written.
struct ColumnType {
  enum class Base : uint8_t { text, integer, real, decimal, boolean, json, blob, timestamp, untyped };

  Base base = Base::text;
  bool array = false;
};

struct SqlColumn {
  std::string name;
  ColumnType type;
  bool has_default = true;
  bool computed = false;

  // PostgreSQL's alone.
  std::string type_name;      ///< Without a length, to which a cast would silently cut a value.
  bool sent_as_text = false;  ///< Whether an array of this type is not simply a list of values.
};

/// Indexes into a table's columns.
using ColumnSet = std::vector<size_t>;

/// A table or view as its database describes it.
struct SqlTable {
  std::string name;  ///< As SQL.
  std::vector<SqlColumn> columns;
  ColumnSet primary_key;
  std::vector<ColumnSet> unique_keys;
  std::string row_id;       ///< In SQLite, the hidden column that orders the rows, if there is one.
  bool takes_copy = false;  ///< In PostgreSQL, whether COPY does all that INSERT would.

  /// The column of exactly this name, or failing that in another letter case.
  std::optional<size_t> find(std::string_view column) const;
  /// The same, with an error of the kind `bad_record`.
  Result<size_t> require(std::string_view column) const;

  /// Quoted, with commas between.
  std::string names_of(const ColumnSet& some) const;
  /// The same for every column, each after `prefix`. Unlike `*`, it does not change when the table does.
  std::string all_names(std::string_view prefix = {}) const;
};

}  // namespace weir::connectors
