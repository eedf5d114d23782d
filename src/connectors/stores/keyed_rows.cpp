#include "connectors/stores/keyed_rows.hpp"

#include <algorithm>

#include <array>
#include "record/json_writer.hpp"
#include "record/keep.hpp"

namespace weir::connectors {
namespace {

// What `.id` and `[.shop, .sku]` give for a record without those fields.
bool is_void(Value key, Arena& arena) {
  if (!key.is(Kind::array)) return key.kind() <= Kind::null;
  return std::ranges::all_of(key.elements(arena), [](Value part) { return part.is(Kind::null); });
}

// Such a key, like "p:\(.id)", would have a tombstone delete "p:null". Asking a boolean for a field fails.
bool reads_only_the_body(const config::Expression& key, Row row, Arena& scratch) {
  row.body = Value::boolean(true);
  return !key.source().contains('$') && !key.single(row, scratch);
}

}  // namespace

std::string_view key_text(Value key, Arena& arena) {
  if (key.is(Kind::string)) return key.content(arena);
  if (key.form() == Value::Form::number_text) return key.raw();
  thread_local Buffer json;
  json.clear();
  write_canonical_json(key, json, arena);
  return arena.copy(json.view());
}

// Asking a boolean for a field fails, where null gives null. Keys of several shapes get past any parsing of
// $key.
bool reads_the_body(const config::Expression& key) {
  const Origin origin{.position_name = "position"};
  const Record record{.origin = &origin};
  return std::ranges::any_of(std::array{"1", "[1,1,1,1]", "{}"}, [&](std::string_view sample) {
    const Envelope envelope{.key = sample};
    const auto outcome = [&](Value body) {
      const Result<Value> result = key.single({body, &record, &envelope}, config::fresh_scratch());
      return result ? to_json(*result) : result.error().message;
    };
    return outcome(Value()) != outcome(Value::boolean(true));
  });
}

Result<Value> store_key(const config::SinkSpec& spec, const Row& row, Arena& arena) {
  if (spec.key) {
    Arena& scratch = config::fresh_scratch();
    const Value key = WEIR_TRY(spec.key.single(row, scratch));
    if (!is_void(key, scratch)) {
      if (!row.body.present() && reads_only_the_body(spec.key, row, scratch))
        return bad_record("a tombstone has no fields for the key {}; build it from $key", spec.key.source());
      return Keeper(arena, scratch).keep(key);
    }
    if (!erases(row)) return bad_record("the record has no key: {} is null", spec.key.source());
  }
  return row.envelope->key ? Value::string_or_bytes(*row.envelope->key) : Value();
}

Result<std::optional<std::string_view>> message_key(const config::SinkSpec& spec, const Row& row,
                                                    Arena& arena) {
  if (!spec.key) return row.envelope->key;
  if (erases(row)) {
    const Value key = WEIR_TRY(store_key(spec, row, arena));
    return key.present() ? std::optional(key_text(key, arena)) : std::nullopt;
  }
  const std::optional<std::string_view> key = WEIR_TRY(spec.key_of(row, config::fresh_scratch()));
  return key.transform([&](std::string_view text) { return arena.copy(text); });
}

void encode_keyed(const config::SinkSpec& spec, std::span<const Row> rows, Batch& batch, Parcel& parcel,
                  FunctionRef<Status(const Row&, Value key, Message&)> encode) {
  parcel.messages.reserve(parcel.messages.size() + rows.size());
  for (const Row& row : rows) {
    Message& message = parcel.messages.emplace_back(&row);
    Status status =
        store_key(spec, row, parcel.arena).and_then([&](Value key) { return encode(row, key, message); });
    if (status) [[likely]]
      continue;
    parcel.messages.pop_back();
    batch.refuse(row, std::move(status.error().message));
  }
}

}  // namespace weir::connectors
