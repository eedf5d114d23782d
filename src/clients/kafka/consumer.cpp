#include "clients/kafka/consumer.hpp"

#include <ranges>

namespace weir::clients::kafka {
namespace {

using List = Handle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

constexpr Duration request_timeout = std::chrono::seconds(2);

List to_list(const Offsets& offsets) {
  List list(rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  }
  return list;
}

Offsets from_list(const rd_kafka_topic_partition_list_t& list) {
  Offsets offsets;
  for (const auto& entry : std::span(list.elems, list.cnt))
    offsets[{entry.topic, entry.partition}] = entry.offset;
  return offsets;
}

// A request can fail as a whole or for any one partition.
rd_kafka_resp_err_t first_error(rd_kafka_resp_err_t whole, const rd_kafka_topic_partition_list_t* list) {
  if (whole != 0 || list == nullptr) return whole;
  for (const auto& entry : std::span(list->elems, list->cnt)) {
    if (entry.err != 0) return entry.err;
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

Status check_assignment(rd_kafka_resp_err_t code) {
  if (code != 0) return fatal("cannot change the assigned partitions: {}", rd_kafka_err2str(code));
  return {};
}

Status check_assignment(rd_kafka_error_t* error) {
  return check_assignment(rd_kafka_error_code(ErrorObject(error).get()));
}

}  // namespace

Commit::Commit(const Client& client, Offsets offsets)
    : offsets_(std::move(offsets)),
      answers_(rd_kafka_queue_new(client.get())),
      sent_(rd_kafka_commit_queue(client.get(), to_list(offsets_).get(), answers_.get(), nullptr, nullptr)) {}

std::optional<rd_kafka_resp_err_t> Commit::wait(Duration timeout) const {
  if (sent_ != 0) return sent_;
  const Event answer(rd_kafka_queue_poll(answers_.get(), timeout_ms(timeout)));
  if (!answer) return std::nullopt;
  return first_error(rd_kafka_event_error(answer.get()), rd_kafka_event_topic_partition_list(answer.get()));
}

Consumer::Consumer(std::unique_ptr<Client> client)
    : client_(std::move(client)),
      group_events_(rd_kafka_queue_get_consumer(client_->get())),
      messages_(rd_kafka_queue_new(client_->get())) {}

Result<Offsets> Consumer::partitions_of(std::span<const std::string> topics) const {
  Offsets partitions;
  for (const std::string& name : topics) {
    const Topic topic(rd_kafka_topic_new(client_->get(), name.c_str(), nullptr));
    const rd_kafka_metadata_t* answer = nullptr;
    auto code = rd_kafka_metadata(client_->get(), 0, topic.get(), &answer, timeout_ms(request_timeout));
    const Metadata metadata(answer);
    if (code == 0) code = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return unavailable("topic {} does not exist", name);
    if (code != 0) return unavailable("cannot read topic {}: {}", name, client_->explain(code));
    for (const auto& partition : std::span(metadata->topics->partitions, metadata->topics->partition_cnt)) {
      partitions[{name, partition.id}];
    }
  }
  return partitions;
}

Result<Offsets> Consumer::query_offsets(Offsets partitions, int64_t time) const {
  if (partitions.empty()) return partitions;
  for (int64_t& offset : partitions | std::views::values) offset = time;
  const List list = to_list(partitions);
  const auto code = first_error(
      rd_kafka_offsets_for_times(client_->get(), list.get(), timeout_ms(request_timeout)), list.get());
  if (code != 0) return unavailable("cannot look up offsets: {}", client_->explain(code));
  return from_list(*list);
}

Result<Offsets> Consumer::offsets_at(const Offsets& partitions, int64_t time) const {
  if (time < 0) return query_offsets(partitions, time);
  // The ends are for partitions with nothing that late. They come first, or a new record could fall between.
  Offsets offsets = WEIR_TRY(query_offsets(partitions, end));
  for (const auto& [partition, offset] : WEIR_TRY(query_offsets(partitions, time))) {
    if (offset >= 0) offsets[partition] = offset;
  }
  return offsets;
}

Result<Offsets> Consumer::committed(const Offsets& partitions) const {
  if (partitions.empty()) return partitions;
  const List list = to_list(partitions);
  const auto code =
      first_error(rd_kafka_committed(client_->get(), list.get(), timeout_ms(request_timeout)), list.get());
  if (code != 0) return unavailable("cannot read the group's offsets: {}", client_->explain(code));
  Offsets offsets = from_list(*list);
  std::erase_if(offsets, [](const auto& entry) { return entry.second < 0; });
  return offsets;
}

int64_t Consumer::last_known_end(const Partition& partition) const {
  int64_t low = -1;
  int64_t high = -1;
  rd_kafka_get_watermark_offsets(client_->get(), partition.topic.c_str(), partition.number, &low, &high);
  return high;
}

Status Consumer::subscribe(std::span<const std::string> topics) {
  Offsets wanted;
  for (const std::string& topic : topics) wanted[{topic, RD_KAFKA_PARTITION_UA}];
  const auto code = rd_kafka_subscribe(client_->get(), to_list(wanted).get());
  if (code != 0) return fatal("cannot subscribe: {}", client_->explain(code));
  return {};
}

Result<std::optional<Rebalance>> Consumer::poll_group() {
  Event event(rd_kafka_queue_poll(group_events_.get(), 0));
  if (!event) event = client_->poll();
  if (!event) return std::nullopt;
  const auto code = rd_kafka_event_error(event.get());
  if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE) {
    using enum Rebalance::Kind;
    const auto taken = rd_kafka_assignment_lost(client_->get()) != 0 ? lost : revoked;
    return Rebalance{code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? assigned : taken,
                     from_list(*rd_kafka_event_topic_partition_list(event.get()))};
  }
  if (code == 0) return std::nullopt;
  const char* reason = rd_kafka_event_error_string(event.get());
  if (code == RD_KAFKA_RESP_ERR__FATAL || rd_kafka_event_error_is_fatal(event.get()) != 0) {
    return fatal("{}", reason);
  }
  return unavailable("{}", reason);
}

bool Consumer::takes_whole_assignments() const {
  return std::string_view(rd_kafka_rebalance_protocol(client_->get())) == "EAGER";
}

Status Consumer::assign(const Offsets& starts) {
  for (const Partition& partition : starts | std::views::keys) {
    const Queue own(rd_kafka_queue_get_partition(client_->get(), partition.topic.c_str(), partition.number));
    if (!own) return fatal("cannot read {}: {}", partition.name(), rd_kafka_err2str(rd_kafka_last_error()));
    rd_kafka_queue_forward(own.get(), messages_.get());
  }
  const List list = to_list(starts);
  return takes_whole_assignments()
             ? check_assignment(rd_kafka_assign(client_->get(), list.get()))
             : check_assignment(rd_kafka_incremental_assign(client_->get(), list.get()));
}

Status Consumer::unassign(const Offsets& partitions) {
  return takes_whole_assignments()
             ? check_assignment(rd_kafka_assign(client_->get(), nullptr))
             : check_assignment(rd_kafka_incremental_unassign(client_->get(), to_list(partitions).get()));
}

void Consumer::pause(const Partition& partition) {
  rd_kafka_pause_partitions(client_->get(), to_list({{partition, 0}}).get());
}

void Consumer::leave() {
  group_events_.reset(rd_kafka_queue_new(client_->get()));  // closing forwards the group's events here
  if (ErrorObject(rd_kafka_consumer_close_queue(client_->get(), group_events_.get()))) return;
  const Instant give_up = Clock::system().now() + request_timeout;
  while (rd_kafka_consumer_closed(client_->get()) == 0 && Clock::system().now() < give_up) {
    const auto change = poll_group();
    if (change && *change) {
      std::ignore =
          (*change)->kind == Rebalance::Kind::assigned ? assign({}) : unassign((*change)->partitions);
    }
    sleep_for(std::chrono::milliseconds(1), {});
  }
}

void Consumer::consume(Duration timeout, Receiver receive) {
  // Of librdkafka's ways to consume, only this one takes the queue's lock once for all of its messages.
  rd_kafka_consume_callback_queue(
      messages_.get(), timeout_ms(timeout),
      [](rd_kafka_message_t* message, void* receiver) { (*static_cast<Receiver*>(receiver))(*message); },
      &receive);
}

}  // namespace weir::clients::kafka
