#pragma once

#include <memory>

namespace weir {

template <auto Release>
struct ReleaseWith {
  void operator()(auto* handle) const { Release(handle); }
};

/// Owns a C library's handle: `Handle<sqlite3, sqlite3_close>`.
template <class T, auto Release>
using Handle = std::unique_ptr<T, ReleaseWith<Release>>;

}  // namespace weir
