#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace weir::compare {

/// A place in a record. `root` is empty for the body, or names a part beside it, such as `$headers`.
struct Path {
  /// A member's name, or a place in an array.
  struct Step {
    static constexpr size_t member = SIZE_MAX;

    std::string_view name;
    size_t index = member;
  };

  std::string_view root;
  std::vector<Step> steps;

  /// As jq spells it: `.items[0].price`, or `.` for the whole body.
  std::string text() const;
  /// The same for every element: `.items[].price`.
  std::string general_text() const;
};

/// A path as a rule gives it. `[]` is any element, and `.*` any member.
class PathPattern {
 public:
  static Result<PathPattern> parse(std::string_view text);

  /// Whether `path` is this place, or lies inside it.
  bool covers(const Path& path) const;
  bool matches(const Path& path) const { return steps_.size() == path.steps.size() && covers(path); }
  std::string_view root() const { return root_; }

 private:
  struct Step {
    std::string name;
    size_t index = Path::Step::member;
    bool any = false;
  };

  static Result<Step> take_step(std::string_view& text);

  std::string root_;
  std::vector<Step> steps_;
};

}  // namespace weir::compare
