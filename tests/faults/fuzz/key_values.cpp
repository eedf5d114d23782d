// The input is one message of key-value text, which must be written back byte for byte.

#include "formats/key_values.hpp"

#include "checks.hpp"
#include "formats/message_batch.hpp"

using namespace weir;
using namespace weir::formats;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::as_text(data, size);
  const auto format = key_value_messages(usual_pair_delimiter);
  MessageBatch messages(format);
  messages.add(text, messages.batch().add_origin({"input", "line"}), 1);
  Batch batch = messages.finish();
  batch.decode(batch);
  for (Row row : batch.rows) {
    Arena& arena = batch.arena();
    if (fuzz::written(row.body) == "{}") continue;
    Buffer out;
    WEIR_ASSERT(format->encode(row, out, arena) && out.view() == text);

    const std::span<const Member> members = row.body.members(arena);
    const std::span<Member> edited = arena.copy(members.subspan(members.size() / 2));
    edited.back().value = Value::string("edited");
    row.body = Value::object(edited);
    out.clear();
    if (format->encode(row, out, arena)) WEIR_ASSERT(out.view().contains("edited"));
  }
  return 0;
}
