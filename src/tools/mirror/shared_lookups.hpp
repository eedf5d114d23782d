#pragma once

#include <map>
#include <memory>

#include "config/component.hpp"

namespace weir::tools::mirror {

/// Gives the sides one answer for each key of a store, so that a store which changes is not taken for a
/// difference between them.
class SharedLookups {
 public:
  SharedLookups();
  ~SharedLookups();

  /// `store` with a memory, which it shares with all others of the same `identity`.
  std::shared_ptr<const config::LookupSpec> share(std::shared_ptr<const config::LookupSpec> store,
                                                  const std::string& identity);
  /// Call it between turns. It forgets a store's answers once they have grown large.
  void trim();

 private:
  struct Memory;
  class Remembering;

  std::map<std::string, std::unique_ptr<Memory>> memories_;
};

}  // namespace weir::tools::mirror
