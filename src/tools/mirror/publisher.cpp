#include "tools/mirror/publisher.hpp"

#include <ranges>

#include "record/edit.hpp"
#include "record/stamps.hpp"

namespace weir::tools::mirror {

Publisher::Publisher(const Deployment& deployment, const SideContext& context)
    : deployment_(deployment),
      lane_(context.lane),
      contexts_(context.services, "", deployment.production ? Lane::production() : lane_,
                Publishing::as_it_goes),
      pace_(deployment.send.spec->limits.rate) {}

Status Publisher::open() {
  const config::SinkSpec& spec = *deployment_.send.spec;
  const Context& context = contexts_.add("send");
  sink_ = WEIR_TRY(deployment_.production ? spec.open(context) : spec.open_twin(context));
  return sink_ == nullptr ? fatal("{} has no twin to send to", spec.url.shown) : Status();
}

// Also in production an event names its run, so that weir's own pipelines there pass it over.
Result<Row> Publisher::stamped(const Row& event, uint64_t sequence, Arena& arena) const {
  std::vector<Header> headers(std::from_range, event.envelope->headers);
  std::erase_if(headers, [&](const Header& header) {
    return pipeline::is_stamp(header.name) || equals_ignoring_case(header.name, deployment_.affinity_header);
  });
  headers.push_back({test_run_header, lane_.run()});
  headers.push_back({test_time_header, arena.copy(std::to_string(Clock::system().epoch_ms()))});
  headers.push_back({test_sequence_header, arena.copy(std::to_string(sequence))});
  headers.push_back({deployment_.affinity_header, deployment_.affinity});
  Envelope* envelope = arena.make(*event.envelope);
  envelope->headers = arena.copy<Header>(headers);
  envelope->event_time_ms.reset();
  if (!deployment_.affinity_field) return Row{event.body, event.record, envelope};
  if (!event.body.is(Kind::object))
    return fatal("{} is not an object, so it cannot hold the affinity", describe(*event.record));
  return Row{with_member(event.body, Value::string(*deployment_.affinity_field),
                         Value::string(deployment_.affinity), arena),
             event.record, envelope};
}

Status Publisher::publish(const Replay& replay, const std::stop_token& cancel) {
  Batch batch;
  batch.lane = deployment_.production ? Lane::production() : lane_;
  for (size_t i = 0; i < replay.events.size(); ++i)
    batch.rows.push_back(WEIR_TRY(stamped(replay.events[i], replay.first_sequence + i, batch.arena())));
  const config::SinkLimits& limits = deployment_.send.spec->limits;
  for (const auto some : batch.rows | std::views::chunk(limits.rate ? 1 : limits.batch_size)) {
    if (!sleep_for(pace_.delay(some.size(), Clock::system().now()), cancel)) return fatal("interrupted");
    WEIR_TRY(write(some, batch, cancel));
  }
  return sink_->commit(cancel);
}

Status Publisher::write(std::span<const Row> rows, Batch& batch, const std::stop_token& cancel) {
  Parcel parcel;
  sink_->encode(rows, batch, parcel);
  std::vector<Message*> messages;
  messages.reserve(parcel.messages.size());
  for (Message& message : parcel.messages) messages.push_back(&message);
  if (batch.refusals.empty()) WEIR_TRY(sink_->write(messages, cancel));
  for (const Message* message : messages) {
    if (message->state == Message::State::refused) batch.refuse(*message->row, *message->reason);
  }
  if (batch.refusals.empty()) return {};
  return fatal("{} refused {}: {}", deployment_.send.spec->url.shown,
               describe(*batch.refusals.front().row.record), batch.refusals.front().reason);
}

}  // namespace weir::tools::mirror
