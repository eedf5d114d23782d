#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/function_ref.hpp"
#include "config/component.hpp"

// What the sinks of stores that hold a value for each key have in common.

namespace weir::connectors {

inline bool erases(const Row& row) {
  return !row.body.present() || row.envelope->operation == Operation::erase;
}

/// A key as text: a string or binary as it is, and anything else as JSON.
std::string_view key_text(Value key, Arena& arena);

/// Whether the expression's result depends on a record's body, which a tombstone lacks.
bool reads_the_body(const config::Expression& key);

/// The value of the sink's `key`, or else the row's own key, or else an absent value. A tombstone has no
/// fields for `key` to read, so its own key also stands in when `key` gives null. It lives in `arena`.
Result<Value> store_key(const config::SinkSpec& spec, const Row& row, Arena& arena);

/// The same as text, for a sink whose records need no key: where `key` gives null, a body has none.
Result<std::optional<std::string_view>> message_key(const config::SinkSpec& spec, const Row& row,
                                                    Arena& arena);

/// Adds a message for each row, which `encode` fills in given the row's `store_key`, or refuses the row.
void encode_keyed(const config::SinkSpec& spec, std::span<const Row> rows, Batch& batch, Parcel& parcel,
                  FunctionRef<Status(const Row&, Value key, Message&)> encode);

}  // namespace weir::connectors
