#include "connectors/http/recorded_request.hpp"

#include "base/text.hpp"
#include "connectors/http/target.hpp"

namespace weir::connectors {

bool is_recorded_request(const Row& row, Arena& scratch) {
  const Value variables = row.envelope->variables;
  return variables.present() && variables.get("request", scratch).is(Kind::object) &&
         variables.get("seq", scratch).present();
}

bool can_be_replayed(const http::Field& header) {
  return http::is_field_name(header.name) && http::is_field_value(header.value) &&
         !http::is_transport_field(header.name) && !to_lower(header.name).ends_with("-encoding");
}

Result<std::optional<RecordedRequest>> recorded_request(const Row& row, Arena& scratch) {
  if (!is_recorded_request(row, scratch)) return std::nullopt;
  const Value request = row.envelope->variables.get("request", scratch);
  std::string_view method = request.get("method", scratch).text(scratch);
  if (!http::is_field_name(method))
    return bad_record("\"{}\" is no HTTP method", abbreviate(printable(method), 40));
  if (method == "HEAD") method = "GET";  // the client expects a body after Content-Length
  return RecordedRequest{method, WEIR_TRY(recorded_target(request, scratch))};
}

}  // namespace weir::connectors
