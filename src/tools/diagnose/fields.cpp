#include "tools/diagnose/fields.hpp"

#include <ranges>

#include "base/text.hpp"
#include "record/json_writer.hpp"
#include "tools/diagnose/hashing.hpp"

namespace weir::tools::diagnose {

NamedField field_named(std::string_view name) {
  // In the order of `Field`: its own name, and those that tracers, log shippers and exporters give it.
  static constexpr auto names =
      std::to_array<std::string_view>({"traceid",
                                       "spanid",
                                       "parentid parentspanid",
                                       "timestamp time ts starttime starttimeunixnano timeunixnano",
                                       "durationms latencyms elapsedms",
                                       "durationus latencyus",
                                       "durationns durationnano",
                                       "endtime endtimeunixnano",
                                       "duration",
                                       "clientip",
                                       "serverip",
                                       "host hostname pod podname k8spodname instance",
                                       "service servicename",
                                       "method operation operationname spanname",
                                       "code httpstatus httpstatuscode httpresponsestatuscode responsecode",
                                       "statuscode status",
                                       "error",
                                       "kind spankind",
                                       "peer peerservice",
                                       "name metric metricname",
                                       "value",
                                       "counter",
                                       "labels",
                                       "level severity severitytext",
                                       "message msg log body"});
  static_assert(names.size() == std::to_underlying(Field::unknown));
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return std::string_view("_-. @").contains(c); });
  for (size_t field = 0; field < names.size(); ++field) {
    for (const auto word : std::views::split(names[field], ' ')) {
      if (std::string_view(word) == plain)
        return {static_cast<Field>(field), word.begin() != names[field].begin()};
    }
  }
  return {};
}

NamedField FieldFinder::look_up(std::string_view name) {
  constexpr size_t most_remembered = 1024;
  thread_local ByHash<NamedField> seen;
  if (seen.size() > most_remembered) seen.clear();
  const auto [place, added] = seen.try_emplace(hash_of(name));
  if (added) place->second = field_named(name);
  return place->second;
}

const ByField<Value>& FieldFinder::find(Value record, Arena& arena) {
  const std::span<const Member> members = record.members(arena);
  if (in_order_.size() < members.size()) in_order_.resize(members.size());
  values_.fill({});
  for (size_t i = 0; i < members.size(); ++i) {
    Key& key = in_order_[i];
    if (!same_bytes(key.name, members[i].name())) [[unlikely]]
      key = {members[i].name(), look_up(members[i].name())};
    if (!key.named.is_alias || !values_[key.named.field].present())
      values_[key.named.field] = members[i].value;
  }
  return values_;
}

Failure bad_time(Value timestamp) {
  if (!timestamp.present()) return bad_record("it has no timestamp; for other layouts, give a `map`");
  return bad_record("the timestamp {} is neither an epoch number nor ISO 8601",
                    abbreviate(to_json(timestamp), 60));
}

}  // namespace weir::tools::diagnose
