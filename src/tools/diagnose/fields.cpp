#include "tools/diagnose/fields.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::diagnose {

Field field_named(std::string_view name) {
  // In the order of `Field`.
  static constexpr auto names = std::to_array<std::string_view>(
      {"traceid", "spanid",  "parentid", "timestamp", "durationms", "clientip", "serverip",
       "host",    "service", "method",   "code",      "error",      "kind",     "peer",
       "name",    "value",   "counter",  "labels",    "level",      "message"});
  static_assert(names.size() == std::to_underlying(Field::unknown));
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return c == '_' || c == '-' || c == ' '; });
  if (plain == "parentspanid") return Field::parent_id;
  return static_cast<Field>(std::ranges::find(names, plain) - names.begin());
}

Field FieldFinder::look_up(std::string_view name) {
  constexpr size_t most_remembered = 64;
  for (const Key& key : seen_) {
    if (same_bytes(key.name, name)) return key.field;
  }
  const Field field = field_named(name);
  if (seen_.size() < most_remembered) seen_.push_back({name, field});
  return field;
}

const ByField<Value>& FieldFinder::find(Value record, Arena& arena) {
  const std::span<const Member> members = record.members(arena);
  if (in_order_.size() < members.size()) in_order_.resize(members.size(), {"", Field::unknown});
  values_.fill({});
  for (size_t i = 0; i < members.size(); ++i) {
    Key& key = in_order_[i];
    if (!same_bytes(key.name, members[i].name())) [[unlikely]]
      key = {members[i].name(), look_up(members[i].name())};
    values_[key.field] = members[i].value;
  }
  return values_;
}

Failure bad_time(Value timestamp) {
  if (!timestamp.present()) return bad_record("it has no timestamp; for other layouts, give a `map`");
  return bad_record("the timestamp {} is neither an epoch number nor ISO 8601",
                    abbreviate(to_json(timestamp), 60));
}

}  // namespace weir::tools::diagnose
