#pragma once

#include "clients/http/fields.hpp"

namespace weir::http {

/// Whether the fields have `Authorization: Bearer` with this token. How long it takes says nothing of the
/// token.
bool carries_token(Fields fields, std::string_view token);

}  // namespace weir::http
