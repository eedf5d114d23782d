#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "config/node.hpp"

namespace weir::config {

/// The known components of one kind, such as `SinkSpec`. Each registers itself in its own file:
///
///   const bool registered = Registry<SinkSpec>::add<KafkaSinkSpec>({"kafka"}, "Writes to a topic.");
template <class Spec>
class Registry {
 public:
  struct Entry {
    std::vector<std::string> names;  ///< URL schemes, or a step's name. The first is the one shown.
    std::string_view summary;        ///< A paragraph of Markdown for the reference.
    std::unique_ptr<Spec> (*make)();
  };

  template <class Concrete>
  static bool add(std::initializer_list<const char*> names, std::string_view summary) noexcept {
    entries().push_back({{names.begin(), names.end()}, summary, [] -> std::unique_ptr<Spec> {
                           return std::make_unique<Concrete>();
                         }});
    return true;
  }

  static std::vector<Entry>& entries() {
    static std::vector<Entry> all;
    return all;
  }

  /// `what` completes "unknown": "step". The error is placed at `where`.
  static Result<const Entry*> find(std::string_view name, std::string_view what, const Node& where) {
    std::vector<std::string> known;
    for (const Entry& entry : entries()) {
      for (const std::string& candidate : entry.names) {
        if (candidate == name) return &entry;
        known.push_back(candidate);
      }
    }
    const std::string hint = suggestion(name, known);
    return where.error("unknown {} \"{}\"{}", what, name,
                       hint.empty() ? "; there are " + join(known, ", ") : hint);
  }
};

}  // namespace weir::config
