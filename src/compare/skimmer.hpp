#pragma once

#include "compare/rule.hpp"

namespace weir::compare {

/// A shortcut for the usual pair of records under rules: the same text, but for a timestamp or an id. It
/// finds that out without parsing them. One thread uses it at a time.
class Skimmer {
 public:
  /// `rules` must outlive it.
  explicit Skimmer(std::span<const Rule> rules);

  /// True if the texts are the same but for scalars that the rules excuse. False says nothing. Both are valid
  /// JSON with no space between their tokens, or empty.
  bool agree(std::string_view expected, std::string_view actual);

  /// For each rule, how many differences it has hidden in the texts that agreed.
  std::span<const uint64_t> suppressed() const { return suppressed_; }

 private:
  bool reach_scalar(std::string_view& text, const char* mismatch);

  std::span<const Rule> rules_;
  bool applies_;
  std::vector<uint64_t> suppressed_;
  std::vector<size_t> used_;
  Path path_;
};

}  // namespace weir::compare
