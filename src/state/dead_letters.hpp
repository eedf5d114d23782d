#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "state/store.hpp"

namespace weir::state {

struct StoredDeadLetter {
  int64_t id = 0;  ///< Given by the store, and never reused.
  std::string pipeline;
  std::string run;  ///< Empty for production.
  std::string component;
  std::string document;  ///< JSON.
};

struct DeadLetterQuery {
  std::string pipeline;   ///< Empty for any.
  std::string component;  ///< Empty for any.
  int64_t after_id = 0;
  std::optional<int64_t> up_to_id;
  size_t limit = 1000;
};

/// All or none, and durable on return.
Status add_dead_letters(Store& store, std::span<const StoredDeadLetter> letters);

/// One page, by id. A page is also bounded in bytes, so only an empty one is the last.
Result<std::vector<StoredDeadLetter>> find_dead_letters(Store& store, const DeadLetterQuery& query);

/// 0 if there are none.
Result<int64_t> last_dead_letter_id(Store& store);

Status remove_dead_letters(Store& store, std::span<const int64_t> ids);

}  // namespace weir::state
