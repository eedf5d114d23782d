#pragma once

#include <arrow/result.h>

#include "base/error.hpp"

namespace weir::formats {

inline Status checked(const arrow::Status& status) {
  if (status.ok()) return {};
  return fatal("Parquet: {}", status.message());
}

template <class T>
Result<T> checked(arrow::Result<T> result) {
  WEIR_TRY(checked(result.status()));
  return std::move(result).ValueUnsafe();
}

}  // namespace weir::formats
