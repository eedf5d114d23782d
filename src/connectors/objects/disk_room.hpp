#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string_view>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/function_ref.hpp"

namespace weir::connectors {

/// Makes the system calls that need room on a disk. To an endless run a full disk is one more store that is
/// down, and is waited for. A finite run fails at once.
class DiskRoom {
 public:
  using Report = std::function<void(const Error&)>;

  /// It waits only if there is a `report` to tell. `cancel` must outlive it.
  DiskRoom(Report report, const std::stop_token& cancel) : report_(std::move(report)), cancel_(cancel) {}

  /// `call` returns whether it succeeded, and otherwise leaves `errno` set. So does this.
  bool attempt(std::string_view name, FunctionRef<bool()> call) const;

 private:
  Report report_;
  const std::stop_token& cancel_;
};

/// Adds all of `pieces` to the end of a file, or else none, and leaves `errno` set.
bool append_all_or_nothing(const Descriptor& file, std::span<const std::string_view> pieces);

}  // namespace weir::connectors
