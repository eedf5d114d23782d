#include "connectors/http/credentials.hpp"

#include "clients/http/fields.hpp"
#include "record/edit.hpp"

namespace weir::connectors {

Value without_credentials(Value details, Arena& arena) {
  const Value query = details.get("query", arena);
  if (!query.is(Kind::object)) return details;
  ObjectBuilder kept(arena);
  for (const Member& parameter : query.members(arena)) {
    if (!http::names_a_credential(parameter.name())) kept.set(parameter.key, parameter.value);
  }
  return with_member(details, Value::string("query"), kept.finish(), arena);
}

}  // namespace weir::connectors
