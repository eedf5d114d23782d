#pragma once

#include <vector>

#include "formats/delimited/dialect.hpp"

namespace weir::formats {

/// Finds the rows and cells of delimited text.
class Splitter {
 public:
  struct Line {
    std::string_view bytes;  ///< Without the line end.
    size_t cells = 0;
    int64_t line_ends = 1;     ///< More if a quoted cell holds some.
    std::string_view problem;  ///< Empty if it is well formed.
  };

  /// `text` lies in a `Buffer`, and starts where a row does.
  Splitter(std::string_view text, const Dialect& dialect);

  bool done() const { return start_ >= text_.size(); }
  /// Where the next row starts.
  size_t offset() const { return std::min(start_, text_.size()); }

  /// Appends to `bounds` where each cell starts, and where one more would.
  Line next(std::vector<uint32_t>& bounds);

 private:
  size_t next_mark();
  void skip_quoted(Line& line);

  std::string_view text_;
  Dialect dialect_;
  std::vector<uint64_t> marks_;
  size_t word_ = 0;
  uint64_t left_ = 0;  // the marks of that word that are not yet taken
  size_t start_ = 0;
};

inline std::string_view cell_at(std::string_view text, const uint32_t* bounds) {
  return {text.data() + bounds[0], bounds[1] - bounds[0] - 1};
}

/// Finds where the last whole row of a text ends, looking only at its quotes; see `ChunkReader::Cut`.
class RowCutter {
 public:
  explicit RowCutter(const Dialect& dialect) : dialect_(dialect) {}
  size_t operator()(std::string_view text, size_t seen);

 private:
  Dialect dialect_;
  std::vector<uint64_t> marks_;
  bool quoted_ = false;
  size_t after_quotes_ = 0;
};

}  // namespace weir::formats
