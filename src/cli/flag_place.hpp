#pragma once

#include "cli/host.hpp"
#include "flags/storage.hpp"

namespace weir::cli {

/// The arguments that say where the flags of a `weir flag` command are.
class FlagPlace {
 public:
  void declare(Arguments& arguments) {
    arguments.add("--file FILE", file_,
                  "Use the flags in this flagd file, and not those in the state store.");
    declare_state(arguments, state_);
  }

  /// What it returns must not outlive this object.
  Result<std::unique_ptr<flags::Storage>> open() {
    if (!file_.empty()) return flags::storage_in(file_);
    return flags::storage_in(*WEIR_TRY(store()));
  }

  Result<state::Store*> store() {
    if (store_ == nullptr) store_ = WEIR_TRY(state::Store::open(state_));
    return store_.get();
  }

  bool is_file() const { return !file_.empty(); }

 private:
  std::string file_;
  std::string state_;
  std::unique_ptr<state::Store> store_;
};

}  // namespace weir::cli
