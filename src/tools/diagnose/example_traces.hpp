#pragma once

#include <map>
#include <tuple>

#include "tools/diagnose/call_tree.hpp"
#include "tools/diagnose/diagnosis.hpp"
#include "tools/diagnose/finding.hpp"

namespace weir::tools::diagnose {

/// Keeps the calls of the traces that may become a cause's examples: for each symptom on each host, those
/// with the lowest ids. It takes a few megabytes at most; past that, an example is only its id.
class ExampleTraces {
 public:
  explicit ExampleTraces(const Catalog& catalog) : catalog_(catalog) {}

  void offer(std::string_view trace, const CallTree& tree, const FindingKey& finding, Instant now);
  void drop_older_than(Instant when);

  /// Those of `ids` that it has.
  std::vector<ExampleTrace> find(std::span<const std::string> ids) const;

 private:
  struct Kept {
    std::vector<std::pair<Call, uint32_t>> calls;  // with their depths
    size_t all_calls = 0;
    Instant time;
  };

  const Catalog& catalog_;
  std::map<std::tuple<Symptom, NameId, NameId>, std::map<std::string, Kept, std::less<>>> kept_;
  size_t calls_ = 0;
};

}  // namespace weir::tools::diagnose
