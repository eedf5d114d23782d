#pragma once

#include <string>
#include <vector>

#include "record/value.hpp"

namespace weir::tools::mirror {

/// An error's text with its ids, addresses, times and line numbers replaced by placeholders.
std::string normalised_error(std::string_view text);

/// For an error that differs between the primary's passes: whether `other` begins and ends with the words
/// that those two share.
bool varies_alike(std::string_view first, std::string_view second, std::string_view other);

/// What `amend` made differ between two replays of one event, which outputs may repeat.
class Amendments {
 public:
  Amendments() = default;
  /// The event's body, as each replay got it.
  Amendments(Value expected, Value actual, Arena& scratch);

  /// Whether two numbers or strings differ only by what was amended. With `as_errors`, also by what
  /// `normalised_error` takes out.
  bool explain(Value expected, Value actual, bool as_errors, Arena& scratch) const;

 private:
  void add_words(std::string_view expected, std::string_view actual);
  bool align(std::string_view expected, std::string_view actual) const;

  std::vector<std::pair<std::string, std::string>> pairs_;
};

}  // namespace weir::tools::mirror
