#include "flags/storage.hpp"

#include "base/clock.hpp"
#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"

namespace weir::flags {

Value Revision::to_value(std::string_view flag, Arena& arena) const {
  ObjectBuilder object(arena);
  object.set("flag", Value::string(arena.copy(flag)));
  object.set("version", Value::integer(version));
  object.set("previous", Value::integer(previous));
  object.set("time", Value::string(arena.copy(format_time(Timestamp::from_units(time_ms, 1000)))));
  object.set("reason", Value::string_or_bytes(arena.copy(reason)));
  object.set("definition", parse_json(definition, arena).value_or(Value::null()));
  return object.finish();
}

bool Storage::append(History& history, Revision revision) {
  if (!history.empty() && history.back().definition == revision.definition) return false;
  revision.version = std::ssize(history) + 1;
  revision.time_ms = Clock::system().epoch_ms();
  revision.reason = printable(revision.reason);
  history.push_back(std::move(revision));
  return true;
}

}  // namespace weir::flags
