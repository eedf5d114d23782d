#pragma once

#include <span>
#include <stop_token>
#include <string_view>

#include "base/error.hpp"
#include "record/value.hpp"

namespace weir {

/// One connection that reads a store by key, and never writes. It is used by one I/O thread, and may block,
/// but must return soon after `cancel` is requested. The `lookup` step owns batching, caching and retries.
class Lookup {
 public:
  virtual ~Lookup() = default;

  /// Sets `answers[i]` for `keys[i]`, which all differ: a value that lives in `arena` or as long as the spec,
  /// or a `bad_record` error for that key alone. Each starts as an absent value, which is a miss.
  virtual Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
                       const std::stop_token& cancel) = 0;
};

}  // namespace weir
