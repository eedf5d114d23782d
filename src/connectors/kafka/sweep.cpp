#include "connectors/kafka/sweep.hpp"

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "clients/kafka/admin.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/stores/members.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors::kafka {
namespace {

using clients::kafka::Client;
using clients::kafka::Consumer;
using clients::kafka::Offsets;

bool holds_nothing(const Offsets& ends) {
  return std::ranges::all_of(ends | std::views::values, [](int64_t end) { return end == 0; });
}

bool none_below(const Offsets& offsets, const Offsets& bounds) {
  return std::ranges::all_of(bounds, [&](const auto& bound) {
    const auto found = offsets.find(bound.first);
    return found != offsets.end() && found->second >= bound.second;
  });
}

}  // namespace

// Of all changes, only a snapshot's rows and the clearings have no time.
Status SweepWriter::prepare(std::span<Message* const> messages, std::string& body,
                            const std::stop_token& cancel) {
  if (messages.empty() || messages.front()->row == nullptr || !is_change(*messages.front()->row)) return {};
  const std::scoped_lock lock(mutex_);
  for (Message* message : messages) {
    const Envelope& envelope = *message->row->envelope;
    if (!envelope.version || envelope.event_time_ms) continue;
    const auto generation = static_cast<uint32_t>(envelope.version->major >> 32);
    const Clearing clearing = clearing_of(*message->row);
    if (clearing == Clearing::sweep) WEIR_TRY(finish(*message, generation, body, cancel));
    if (clearing != Clearing::none || generation_ == generation) continue;
    starts_ = WEIR_TRY(ends(cancel));
    generation_ = generation;
  }
  return {};
}

// If the snapshot was not seen to begin, as when it came through another topic, all of the topic counts.
Status SweepWriter::finish(Message& sweep, uint32_t generation, std::string& body,
                           const std::stop_token& cancel) const {
  const bool saw_start = generation_ == generation;
  Offsets starts = saw_start ? starts_ : Offsets();
  const Offsets now = saw_start && holds_nothing(starts) ? starts : WEIR_TRY(ends(cancel));
  if (holds_nothing(now)) {  // no earlier group has written here
    sweep.state = Message::State::written;
    return {};
  }
  std::vector<std::string> parts;
  for (const auto& [partition, end] : now) {
    if (end > starts[partition])
      parts.push_back(
          fmt::format(R"({{"partition":{},"from":{},"to":{}}})", partition.number, starts[partition], end));
  }
  sweep.body = body = fmt::format(R"({{"sweep":[{}]}})", join(parts, ","));
  return {};
}

Result<Offsets> SweepWriter::ends(const std::stop_token& cancel) const {
  if (topic_.empty()) return {};
  clients::kafka::Settings settings = settings_;
  settings.properties["group.id"] = "weir-no-group";
  const Consumer consumer(WEIR_TRY(Client::open(RD_KAFKA_CONSUMER, std::move(settings))));
  const Result<Offsets> partitions = consumer.partitions_of({&topic_, 1});
  if (partitions) return consumer.offsets_at(*partitions, Consumer::end);
  // The first write may create it.
  const auto shape = WEIR_TRY(clients::kafka::Admin::open(settings_, cancel)).describe(topic_);
  return shape && !*shape ? Offsets() : partitions;
}

void PendingSweep::read(const std::string& topic, std::string_view body) {
  Arena arena;
  const Value parts = member_of(parse_json(body, arena).value_or(Value()), "sweep", arena);
  is_valid = parts.is(Kind::array);
  if (!is_valid) return;
  for (const Value part : parts.elements(arena)) {
    const clients::kafka::Partition partition{topic,
                                              static_cast<int32_t>(integer_in(part, "partition", arena))};
    starts[partition] = integer_in(part, "from", arena);
    ends[partition] = integer_in(part, "to", arena);
  }
}

Result<bool> PendingSweep::is_whole(const Consumer& consumer) const {
  return is_valid && none_below(starts, WEIR_TRY(consumer.offsets_at(starts, Consumer::beginning)));
}

Result<bool> PendingSweep::is_delivered(const Consumer& consumer) const {
  return ends.empty() || none_below(WEIR_TRY(consumer.committed(ends)), ends);
}

void PendingSweep::push(std::string_view origin, Inlet& inlet) {
  Batch batch;
  batch.rows.push_back(batch.make_row({}, {}, batch.add_origin({origin, "offset"}), offset,
                                      clearing_envelope(Clearing::sweep, version, batch.arena())));
  batch.ack = std::move(ack);
  inlet.push(std::move(batch));
}

}  // namespace weir::connectors::kafka
