#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/handle.hpp"
#include "jq/run.hpp"

struct re_pattern_buffer;

namespace weir::jq {

/// A regex in jq's dialect and with its flags, on Oniguruma. Any number of threads may use one at once.
class Regex {
 public:
  /// Null if it has raised an error. `flags` is a string or null.
  static std::shared_ptr<const Regex> compile(Run& run, Value pattern, Value flags);
  /// The same, remembering the ones that this thread has used lately.
  static std::shared_ptr<const Regex> cached(Run& run, Value pattern, Value flags);

  /// Whether it has the flag `g`.
  bool global() const { return global_; }
  /// The name of each group, or null. The first is the whole match.
  std::span<const Value> names() const { return names_; }

  /// The part of `text` that each group matched, in the first match from the byte `from` on; empty if there
  /// is no match. A group that took no part has a null pointer. It lasts until this thread's next search.
  std::span<const std::string_view> search(Run& run, std::string_view text, size_t from) const;

 private:
  static void release(re_pattern_buffer* compiled);

  Handle<re_pattern_buffer, release> compiled_;
  bool global_ = false;
  std::vector<Value> names_;  // they point into `compiled_`
};

}  // namespace weir::jq
