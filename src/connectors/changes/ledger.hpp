#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/function_ref.hpp"
#include "connectors/changes/stamp.hpp"
#include "record/sink.hpp"

namespace weir::connectors {

/// A change as a ledger sees it. See stamp.hpp.
struct StampedChange {
  std::string_view key;
  std::string_view stamp;
  Message* message = nullptr;  ///< Null unless it is being written.
};

/// What a store keeps, beside the documents, for one converter: the stamp of every key that it has written or
/// lately deleted, and a floor below which nothing is written any more. One thread uses it; calls may block,
/// and can be repeated after an error.
class Ledger {
 public:
  using Page = FunctionRef<Status(std::span<const StampedChange>)>;

  virtual ~Ledger() = default;

  /// Writes or deletes each document, unless its key has a higher stamp or the floor is higher. The keys
  /// differ.
  virtual Status write(std::span<const StampedChange> changes, const std::stop_token& cancel) = 0;
  /// Deletes those of `keys` whose document this converter wrote, with a stamp below `stamp`. Returns how
  /// many.
  virtual Result<size_t> erase(std::span<const std::string_view> keys, std::string_view stamp,
                               const std::stop_token& cancel) = 0;
  /// The stamp of each key's document or remembered delete; empty if it has none.
  virtual Result<std::vector<std::string>> stamps_of(std::span<const std::string_view> keys,
                                                     const std::stop_token& cancel) = 0;

  virtual Status raise_floor(std::string_view stamp, const std::stop_token& cancel) = 0;
  /// The value that was first given for `name`.
  virtual Result<std::string> first_note(std::string_view name, std::string_view value,
                                         const std::stop_token& cancel) = 0;
  /// Shows every key that has a document, at least once. `read` may call `erase`.
  virtual Status scan(Page read, const std::stop_token& cancel) = 0;
};

}  // namespace weir::connectors
