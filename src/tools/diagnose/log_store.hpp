#pragma once

#include <span>
#include <vector>

#include "tools/diagnose/call.hpp"
#include "tools/diagnose/log_patterns.hpp"

namespace weir::tools::diagnose {

struct Line {
  uint64_t trace;
  uint64_t span;  ///< 0 if it names none.
  int64_t time_us;
  PatternId pattern;
  NameId service;
};

/// Log lines by trace. Over its budget it keeps a thinner sample of the traces, each of them whole.
class LogStore {
 public:
  explicit LogStore(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  void add(std::span<const Line> lines);
  std::span<const Line> lines_of(uint64_t trace) const;

  /// Drops the traces that have had no line since the last call.
  void age();

  bool empty() const { return traces_.empty(); }

 private:
  struct Lines {
    std::vector<Line> lines;
    bool aged = false;

    size_t bytes() const { return 128 + (lines.capacity() * sizeof(Line)); }
  };

  template <class Condition>
  void drop(Condition condition);

  const size_t budget_bytes_;
  ByHash<Lines> traces_;
  size_t bytes_ = 0;
  unsigned sample_shift_ = 0;
};

}  // namespace weir::tools::diagnose
