#include "formats/message_batch.hpp"

#include <utility>

#include "record/keep.hpp"

namespace weir::formats {

void MessageBatch::add(std::optional<std::string_view> body, const Origin* origin, int64_t position,
                       const Envelope* envelope) {
  constexpr size_t per_message = 32;  // so that a run of empty ones fills a batch too
  if (full_rows_ > 0) [[unlikely]] {
    // After one full batch another is likely, and growing by steps would copy it all again.
    batch_.input().reserve(Source::batch_bytes + (Source::batch_bytes / 8));
    batch_.rows.reserve(full_rows_ + (full_rows_ / 8));
    full_rows_ = 0;
  }
  if (body) {
    batch_.input().append(*body);
    batch_.input().push_back('\n');
  }
  bytes_ += body.value_or("").size() + envelope->key.value_or("").size() + per_message;
  for (const Header& header : envelope->headers)
    bytes_ += header.name.size() + header.value.value_or("").size();
  // Only the size counts until `finish`, because the input may still move.
  batch_.rows.push_back(
      batch_.make_row(body ? Value::bytes(*body) : Value(), {}, origin, position, envelope));
}

Batch MessageBatch::finish() {
  batch_.input().terminate();
  const char* next = batch_.input().data();
  for (Row& row : batch_.rows) {
    if (!row.body.present()) continue;
    const std::string_view bytes(next, row.body.raw().size());
    row.body = Value::bytes(bytes).stable();
    const_cast<Record*>(row.record)->bytes = bytes;
    next += bytes.size() + 1;
  }
  batch_.decode = [format = format_](Batch& batch) { format->decode(batch); };
  full_rows_ = full() ? batch_.rows.size() : 0;
  bytes_ = 0;
  return std::exchange(batch_, Batch());
}

Result<Value> parse_message(std::shared_ptr<const MessageFormat> format, std::string_view body,
                            Arena& arena) {
  MessageBatch one(std::move(format));
  one.add(body, one.batch().add_origin({}), 0);
  Batch batch = one.finish();
  batch.decode(batch);
  if (batch.rows.empty()) return bad_record("{}", batch.refusals.at(0).reason);
  return make_constant(batch.rows.front().body, arena);
}

}  // namespace weir::formats
