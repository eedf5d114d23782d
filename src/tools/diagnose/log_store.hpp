#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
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

  /// Whether it would hold the lines of a trace at this time, so that having none means something.
  bool covers(uint64_t trace, int64_t time_us) const;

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
  boost::unordered_flat_set<int64_t> periods_;  // those in which anything was logged
  size_t bytes_ = 0;
  unsigned sample_shift_ = 0;
};

}  // namespace weir::tools::diagnose
