#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::flags {

/// A version of Semantic Versioning 2.0.0. It points into the text that it was parsed from.
struct SemanticVersion {
  std::array<uint64_t, 3> numbers{};
  std::string_view prerelease;

  /// Like flagd it also takes a `v` in front, and "1" or "1.2" for "1.0.0" and "1.2.0".
  static std::optional<SemanticVersion> parse(std::string_view text);

  std::strong_ordering operator<=>(const SemanticVersion& other) const;
};

}  // namespace weir::flags
