// The input is tried as another program's message: Debezium's event, and S3's notification.

#include "checks.hpp"
#include "connectors/kafka/debezium.hpp"
#include "connectors/sqs/notification.hpp"

using namespace weir;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::as_text(data, size);
  Arena arena;
  const Result<Value> body = parse_json(text, arena);
  if (!body) return -1;
  std::ignore = connectors::parse_notification(text);
  const Origin origin{"input", "offset"};
  const Record record{text, &origin};
  const Envelope envelope{.key = R"({"id":1})"};
  Row row{*body, &record, &envelope};
  if (connectors::kafka::read_debezium(row, arena).value_or(false)) fuzz::written(row.body);
  return 0;
}
