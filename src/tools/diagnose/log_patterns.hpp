#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "tools/diagnose/hashing.hpp"

namespace weir::tools::diagnose {

using PatternId = uint32_t;

/// Sorts log lines by how they begin. A pattern is a run of first words, without those that hold digits, and
/// a line matches its longest pattern and every shorter one. So nothing has to decide where a statement's
/// fixed text ends: the counts show which patterns are steady. Any thread may use it.
class LogPatterns {
 public:
  static constexpr PatternId root = 0;

  struct Pattern {
    PatternId parent;
    uint16_t branches = 0;
    bool complains = false;  ///< Whether it has a word such as ERROR.
    /// Whether it goes on past a file and line. Those name the statement, so the rest can differ only in
    /// values.
    bool past_location = false;
    std::string word;
    std::string example;  ///< The first line to end here; only where `example_at` leads.
    PatternId example_at = root;
  };

  explicit LogPatterns(size_t budget_bytes);

  /// The line's longest pattern.
  PatternId add(std::string_view service, std::string_view level, std::string_view message);

  /// Only `branches` may change.
  const Pattern& operator[](PatternId id) const { return patterns_.data()[id]; }
  /// Its words, which name it in any process.
  std::string text(PatternId id) const;
  std::string_view example(PatternId id) const { return (*this)[(*this)[id].example_at].example; }

 private:
  std::mutex mutex_;
  std::vector<Pattern> patterns_;
  ByHash<PatternId> ids_;
};

}  // namespace weir::tools::diagnose
