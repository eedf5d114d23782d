#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.hpp"

namespace weir::http {

/// One header.
struct Field {
  std::string_view name;
  std::string_view value;
};

using Fields = std::span<const Field>;

/// The value of the last field of this name, in any letter case.
std::optional<std::string_view> find(Fields fields, std::string_view name);

/// What is written must pass these, or it could end its line and start another.
bool is_field_name(std::string_view name);
bool is_field_value(std::string_view value);

/// Whether a field describes one connection or one body's framing, and so means nothing further on.
bool is_transport_field(std::string_view name);

void write_fields(Fields fields, Buffer& out);
void write_content_length(size_t bytes, Buffer& out);

/// Whether a header or query parameter of this name is likely to hold a credential.
bool names_a_credential(std::string_view name);

}  // namespace weir::http
