#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "record/value.hpp"

namespace weir::formats {

/// The names of a table's columns, which all differ.
class ColumnNames {
 public:
  static constexpr size_t missing = SIZE_MAX;

  ColumnNames() = default;
  ColumnNames(const ColumnNames& other);
  ColumnNames& operator=(const ColumnNames&) = delete;

  /// An empty name becomes `column_3`, and one that is taken `name_2`.
  void add_distinct(std::string_view name);
  /// `name` must be missing.
  void add(std::string_view name);

  size_t size() const { return keys_.size(); }
  std::string_view name(size_t column) const { return keys_[column].raw(); }
  /// For a member; it lives as long as this does.
  Value key(size_t column) const { return keys_[column]; }

  /// Quickest if it is in the column `expected`.
  size_t find(std::string_view wanted, size_t expected = 0) const {
    constexpr size_t worth_hashing = 12;
    if (expected < size() && same_bytes(name(expected), wanted)) return expected;
    if (size() > worth_hashing) return look_up(wanted);
    for (size_t column = 0; column < size(); ++column) {
      if (same_bytes(name(column), wanted)) return column;
    }
    return missing;
  }

 private:
  size_t look_up(std::string_view wanted) const;

  std::deque<std::string> names_;
  std::vector<Value> keys_;
  std::unordered_map<std::string_view, size_t> columns_;
};

}  // namespace weir::formats
