#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "base/function_ref.hpp"
#include "flags/flag.hpp"

namespace weir::state {
class Store;
}

namespace weir::flags {

/// One entry of a flag's history.
struct Revision {
  int64_t version = 0;   ///< From 1.
  int64_t previous = 0;  ///< The version that a rollback returns to, or 0 if there is none.
  int64_t time_ms = 0;
  std::string reason;
  std::string definition;  ///< JSON.

  Value to_value(std::string_view flag, Arena& arena) const;
};

/// Oldest first, so that version N is at index N - 1.
using History = std::vector<Revision>;

/// Where flags and their history are kept.
class Storage {
 public:
  /// Makes the next revision, all but its version and time, from the history so far.
  using Edit = FunctionRef<Result<Revision>(const History&)>;

  virtual ~Storage() = default;

  /// For messages.
  virtual std::string name() const = 0;

  /// Cheap to ask for, and different after every change.
  virtual Result<std::string> stamp() = 0;
  virtual Result<std::shared_ptr<const FlagSet>> load() = 0;
  virtual Result<History> history(const std::string& flag) = 0;

  /// No other change comes between the reading and the writing. An invalid definition is refused. One that
  /// equals the flag's adds nothing to the history. Returns the revision that is in force afterwards.
  virtual Result<Revision> change(const std::string& flag, Edit edit) = 0;

 protected:
  /// Appends to `history`, and says whether there was anything to append.
  static bool append(History& history, Revision revision);
};

/// `store` must outlive it.
std::unique_ptr<Storage> storage_in(state::Store& store);

/// A flagd file, in JSON or YAML. Only JSON can be changed; its history is `FILE.history`.
std::unique_ptr<Storage> storage_in(std::filesystem::path file);

}  // namespace weir::flags
