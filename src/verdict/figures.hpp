#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>

#include "metrics/histogram.hpp"

namespace weir::verdict {

/// A JSON object for a report, written member by member. Text has its secrets hidden.
class Figures {
 public:
  Figures& add(std::string_view name, std::integral auto number) {
    return add_json(name, std::to_string(number));
  }
  /// Rounded to a thousandth; null if it is not finite.
  Figures& add(std::string_view name, double number);
  Figures& add(std::string_view name, std::string_view text);
  Figures& add(std::string_view name, const Figures& object) { return add_json(name, object.json()); }
  Figures& add(std::string_view name, std::span<const Figures> list);
  Figures& add(std::string_view name, std::span<const std::string> list);
  Figures& add_json(std::string_view name, std::string_view json);
  /// Adds all of `other`'s members.
  Figures& append(const Figures& other);

  std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

/// `count`, `mean`, `p50` to `p999` and `max`, in milliseconds; null without samples.
Figures latency_figures(const metrics::Distribution& latency);

/// "0.42 ms", "1.40 s".
std::string latency_text(Duration latency);

}  // namespace weir::verdict
