#pragma once

#include <optional>
#include <string>
#include <vector>

#include "flags/storage.hpp"

namespace weir::flags {

/// The usual changes to a flag, which need no JSON. What is not given stays as it is.
///
/// They work on targeting of this form, in which each part is optional and other conditions are kept:
/// `{"if": [NAMED_KEYS, VARIANT, ..., {"fractional": [[VARIANT, SHARE], [OTHER, REST]]}]}`.
struct Change {
  std::vector<std::string> variants;  ///< To add: "NAME", or "NAME=JSON".
  std::string default_variant;
  /// Who gets the percentage and the named keys. If empty, it is the only variant beside the default.
  std::string variant;
  std::optional<double> percent;
  std::vector<std::string> added_keys;
  std::vector<std::string> removed_keys;
  std::optional<bool> enabled;

  /// Both are JSON. `definition` is empty for a new flag.
  Result<std::string> apply_to(std::string_view definition) const;
};

/// Refuses what is not from 0 to 100, in steps of 0.01.
Status check_percent(double percent);

/// The percentage that `variant` has in such targeting. It is an error unless the flag is enabled and `other`
/// has the rest.
Result<double> percent_of(std::string_view definition, const std::string& variant, std::string_view other);

/// A revision like that of `version`, which is in the history.
Revision restore(const History& history, int64_t version, std::string_view reason);

/// Returns to before the last change, or before the whole of a ramp. Another goes further back.
Result<Revision> rollback(const History& history, std::string_view reason);

}  // namespace weir::flags
