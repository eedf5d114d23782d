#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "record/edit.hpp"
#include "record/row.hpp"

// Keys, headers and bodies in JSON, as dead letters and recordings hold them: under their name if they are
// text or missing, and otherwise under NAME_base64. Results live in `arena`.

namespace weir::pipeline {

void store_bytes(ObjectBuilder& object, std::string_view name, std::optional<std::string_view> bytes,
                 Arena& arena);
Result<std::optional<std::string_view>> stored_bytes(Value object, std::string_view name, Arena& arena);

/// A list of objects with `name` and `value`.
Value store_headers(std::span<const Header> headers, Arena& arena);
/// Anything but a list holds none.
Result<std::span<const Header>> stored_headers(Value list, Arena& arena);

}  // namespace weir::pipeline
