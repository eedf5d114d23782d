#pragma once

#include <span>
#include <string_view>

#include "base/error.hpp"
#include "clients/mongodb/client.hpp"
#include "record/value.hpp"

// Between values and BSON. Types that JSON lacks are relaxed Extended JSON, such as {"$oid": "..."}, so they
// come back as they were. Errors are of the kind `bad_record`, and results live in the arena.

namespace weir::connectors {

/// The value points into `document`.
Result<Value> from_bson(mongodb::Bson document, Arena& arena);

/// The members' keys must differ.
Result<mongodb::Bson> to_bson(std::span<const Member> members, Arena& arena);

/// An ObjectId that no other document has.
Value new_object_id(Arena& arena);

/// A key as text: an ObjectId in hex, a string as it is, and anything else as JSON.
std::string_view id_text(Value id, Arena& arena);

/// A filter for the documents whose `field` has any of these keys as its `id_text`.
Result<mongodb::Bson> key_filter(std::string_view field, std::span<const std::string_view> keys,
                                 Arena& arena);

/// An object of one member.
inline Value object_of(std::string_view name, Value value, Arena& arena) {
  return Value::object({arena.make(Member{Value::string(name), value}), 1});
}

}  // namespace weir::connectors
