#include "connectors/kafka/change_formats.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "base/time_text.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/kafka/debezium.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors::kafka {
namespace {

std::optional<uint64_t> unsigned_in(Value event, std::string_view name, Arena& arena) {
  const Value number = event.get(name, arena);
  if (!number.is(Kind::number)) return std::nullopt;
  // Java writes a CAS past 63 bits as a negative number.
  const std::string text = to_json(number);
  return text.starts_with('-') ? static_cast<uint64_t>(std::strtoll(text.c_str(), nullptr, 10))
                               : std::strtoull(text.c_str(), nullptr, 10);
}

// A document's CAS is the nanosecond of its last change. A bare document has only its place in the partition.
Result<bool> read_couchbase(Row& row, Arena& arena) {
  Envelope* envelope = arena.make(*row.envelope);
  row.envelope = envelope;
  envelope->version = {0, static_cast<uint64_t>(row.record->position)};
  const Value event = row.body.is(Kind::object) ? row.body.get("event", arena) : Value();
  const auto cas = event.is(Kind::string) ? unsigned_in(row.body, "cas", arena) : std::nullopt;
  const auto sequence = cas ? unsigned_in(row.body, "bySeqno", arena) : std::nullopt;
  if (cas && sequence) {
    if (const Value key = row.body.get("key", arena); key.is(Kind::string)) envelope->key = key.text(arena);
    envelope->version = {*cas, *sequence};
    envelope->event_time_ms = *cas / 1'000'000;
    const std::string_view kind = event.text(arena);
    Value content = row.body.get("content", arena);
    if (kind == "deletion" || kind == "expiration") {
      envelope->operation = Operation::erase;
      content = {};
    } else if (kind != "mutation" || !content.present()) {
      return bad_record("a Couchbase event is a mutation with content, a deletion or an expiration");
    } else if (const auto bytes =
                   content.is(Kind::string) ? base64_decode(content.text(arena)) : std::nullopt) {
      content = parse_json(*bytes, arena).value_or(content);
    }
    row.body = content;
  }
  if (!envelope->key) return bad_record("the message has no key, which should be its document's id");
  return true;
}

class ChangeMessages final : public formats::MessageFormat {
 public:
  ChangeMessages(std::shared_ptr<const MessageFormat> plain, ChangeReading reading)
      : plain_(std::move(plain)),
        reading_(std::move(reading)),
        read_(reading_.format == "debezium"    ? &read_debezium
              : reading_.format == "couchbase" ? &read_couchbase
                                               : nullptr) {}

  void decode(Batch& batch) const override {
    plain_->decode(batch);
    if (read_ == nullptr && std::ranges::none_of(batch.rows, is_change)) return;
    std::erase_if(batch.rows, [&](Row& row) {
      Row original = row;
      // Replayed with its version, a refused truncate would go through after all.
      if (clearing_of(row) != Clearing::none) original.envelope = &no_envelope;
      Result<bool> kept = finish(row, batch.arena());
      if (!kept) batch.refuse(original, std::move(kept.error().message));
      return !kept.value_or(false);
    });
  }

  Status encode(const Row& row, Buffer& out, Arena& scratch) const override {
    return plain_->encode(row, out, scratch);
  }
  std::string_view content_type() const override { return plain_->content_type(); }

 private:
  Result<bool> finish(Row& row, Arena& arena) const {
    if (read_ != nullptr && !WEIR_TRY(read_(row, arena))) return false;
    if (!reading_.takes_truncates && clearing_of(row) != Clearing::none) {
      return bad_record(
          "this is a truncate, but the pipeline reads several topics; give each its own pipeline");
    }
    if (reading_.modified && row.body.present()) note_time(row, arena);
    return true;
  }

  // It serves only to measure, so a document without one is no worse for it.
  void note_time(Row& row, Arena& arena) const {
    Arena& scratch = config::fresh_scratch();
    const Value time = reading_.modified.single(row, scratch).value_or(Value());
    Envelope* envelope = arena.make(*row.envelope);
    row.envelope = envelope;
    if (time.is(Kind::number)) {
      envelope->event_time_ms = static_cast<int64_t>(std::clamp(time.as_double(), 0.0, 9e12));
    } else if (const auto parsed = time.is(Kind::string) ? parse_time(time.text(scratch)) : std::nullopt) {
      envelope->event_time_ms = parsed->epoch_ms();
    }
  }

  std::shared_ptr<const MessageFormat> plain_;
  ChangeReading reading_;
  Result<bool> (*read_)(Row&, Arena&);
};

}  // namespace

std::shared_ptr<const formats::MessageFormat> change_messages(
    std::shared_ptr<const formats::MessageFormat> plain, ChangeReading reading) {
  return std::make_shared<ChangeMessages>(std::move(plain), std::move(reading));
}

}  // namespace weir::connectors::kafka
