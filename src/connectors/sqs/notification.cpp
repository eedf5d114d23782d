#include "connectors/sqs/notification.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "clients/http/uri.hpp"
#include "connectors/s3/bucket_cache.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors {
namespace {

// `path` has dots between its names.
Value at(Value value, std::string_view path, Arena& arena) {
  for (const std::string_view name : split(path, '.'))
    value = value.is(Kind::object) ? value.get(name, arena) : Value();
  return value;
}

std::string text_at(Value value, std::string_view path, Arena& arena) {
  const Value found = at(value, path, arena);
  return found.is(Kind::string) ? std::string(found.text(arena)) : "";
}

Result<CreatedObject> created_object(Value record, Arena& arena) {
  std::string key = text_at(record, "s3.object.key", arena);
  std::ranges::replace(key, '+', ' ');  // it is encoded as a form's field is
  CreatedObject object{text_at(record, "s3.bucket.name", arena), http::percent_decode(key),
                       text_at(record, "awsRegion", arena)};
  if (const Value size = at(record, "s3.object.size", arena).parsed_number();
      size.form() == Value::Form::integer)
    object.size = std::max<int64_t>(size.as_integer(), 0);
  if (!is_bucket_name(object.bucket) || object.key.empty())
    return bad_record("a record names no bucket and key");
  // It becomes part of a host's name.
  if (object.region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    return bad_record("a record's awsRegion is not a region");
  return object;
}

}  // namespace

Result<std::vector<CreatedObject>> parse_notification(std::string_view body) {
  Arena arena;
  Value event = WEIR_TRY(parse_json(body, arena));
  if (text_at(event, "Type", arena) == "Notification")
    event = WEIR_TRY(parse_json(text_at(event, "Message", arena), arena));
  if (text_at(event, "Event", arena) == "s3:TestEvent") return {};
  const Value records = at(event, "Records", arena);
  if (!records.is(Kind::array)) return bad_record("it has no Records");

  std::vector<CreatedObject> objects;
  for (const Value record : records.elements(arena)) {
    const std::string version = text_at(record, "eventVersion", arena);
    if (version != "2" && !version.starts_with("2."))
      return bad_record("its eventVersion is \"{}\", and weir reads 2.x", printable(abbreviate(version, 20)));
    if (!text_at(record, "eventName", arena).contains("ObjectCreated")) continue;
    objects.push_back(WEIR_TRY(created_object(record, arena)));
  }
  return objects;
}

}  // namespace weir::connectors
