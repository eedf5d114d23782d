#include "steps/window_output.hpp"

#include "formats/message_format.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/source.hpp"
#include "steps/variables.hpp"

namespace weir::steps {

namespace {

Value parse_key(std::string_view json, Arena& arena) {
  if (json.starts_with('"') && !json.contains('\\')) [[likely]]
    return Value::plain_string(arena.copy(json.substr(1, json.size() - 2))).stable();
  return parse_json(json, arena).value_or(Value::null());
}

}  // namespace

void WindowOutput::add(const OpenWindow& window, const Closing& closing, KeyedStep::Emit emit) {
  Batch& batch = batch_ ? *batch_ : batch_.emplace();
  Buffer& text = batch.input();
  text.push_back('[');
  text.append(window.text());
  text.truncate(text.size() - 1);
  text.append("]\n");
  ends_.push_back(text.size());

  const OpenWindow::Member& first = window.members().front();
  if (origin_ == nullptr || origin_->name != first.hold->origin) {
    origin_ = batch.add_origin({first.hold->origin, batch.arena().copy(first.hold->position_name)});
  }
  batch.rows.push_back(
      batch.make_row({}, {}, origin_, first.position, batch.arena().make(envelope_for(window, closing))));
  take_over_acks(window);
  if (text.size() >= Source::batch_bytes) send(emit);
}

Envelope WindowOutput::envelope_for(const OpenWindow& window, const Closing& closing) {
  Arena& arena = batch_->arena();
  Envelope envelope = window.envelope(arena);
  const Value key = parse_key(window.key_json(), arena);
  if (!key.is(Kind::null))
    envelope.key = key.is(Kind::string) ? key.text(arena) : arena.copy(window.key_json());

  ObjectBuilder facts(arena, 4);
  facts.set("key", key);
  facts.set("closed_by", Value::plain_string(closing.reason));
  if (closing.end_ms) {
    envelope.event_time_ms = window.start_ms;
    facts.set("start", Value::integer(window.start_ms));
    facts.set("end", Value::integer(*closing.end_ms));
  }
  set_variable(envelope, window_variable, facts.finish(), arena);
  return envelope;
}

void WindowOutput::take_over_acks(const OpenWindow& window) {
  const size_t members_before = audience_.members.size();
  for (const OpenWindow::Member& member : window.members()) {
    Hold& hold = *member.hold;
    if (!hold.ack.awaited()) continue;
    if (std::exchange(hold.last_output, number_) != number_) {
      hold.share_index = audience_.shares.size();
      audience_.shares.push_back(hold.ack.share());
    }
    if (--hold.members == 0) hold.ack.settle();
    if (!tells_members_) continue;
    audience_.members.add(hold.origin, member.position);
    audience_.member_shares.push_back(hold.share_index);
  }
  if (audience_.members.size() == members_before) return;
  audience_.outputs.add(origin_->name, window.members().front().position);
  audience_.member_ends.push_back(audience_.members.size());
}

void WindowOutput::send(KeyedStep::Emit emit) {
  if (!batch_) return;
  Batch batch = *std::exchange(batch_, std::nullopt);
  batch.input().terminate();
  size_t begin = 0;
  for (size_t i = 0; i < ends_.size(); begin = ends_[i++]) {
    batch.rows[i].body = Value::bytes(batch.input().view().substr(begin, ends_[i] - 1 - begin));
  }
  // Parsing is left to the workers, so that it runs on every core.
  static const auto json = formats::json_messages();
  batch.decode = [](Batch& closed) { json->decode(closed); };

  Audience audience = std::exchange(audience_, {});
  if (audience.members.size() > 0) {
    batch.ack =
        Ack([audience = std::move(audience)](const Outcome& outcome) mutable { audience.tell(outcome); });
  } else {
    for (Ack& share : audience.shares) batch.ack.merge(std::move(share));
  }
  ends_.clear();
  origin_ = nullptr;
  ++number_;
  emit(std::move(batch));
}

void WindowOutput::Audience::tell(const Outcome& outcome) {
  for (const auto& [output, rejection] : outputs.rejected(outcome.rejections)) {
    for (size_t member = output == 0 ? 0 : member_ends[output - 1]; member < member_ends[output]; ++member) {
      shares[member_shares[member]].report(members.restate(*rejection, member));
    }
  }
  for (Ack& share : shares) outcome.settled ? share.settle() : share.fail();
}

}  // namespace weir::steps
