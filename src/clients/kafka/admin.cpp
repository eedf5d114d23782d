#include "clients/kafka/admin.hpp"

#include <array>
#include <span>

namespace weir::clients::kafka {
namespace {

using namespace std::chrono_literals;

constexpr Duration patience = 10s;

Instant now() { return Clock::system().now(); }

}  // namespace

Admin::Admin(std::unique_ptr<Client> client, std::stop_token cancel)
    : client_(std::move(client)), answers_(rd_kafka_queue_new(client_->get())), cancel_(std::move(cancel)) {}

Result<Admin> Admin::open(Settings settings, std::stop_token cancel) {
  settings.properties["allow.auto.create.topics"] = "false";
  settings.properties.try_emplace("log_level", "3");  // no warnings about a consumer's properties
  return Admin(WEIR_TRY(Client::open(RD_KAFKA_PRODUCER, std::move(settings))), std::move(cancel));
}

Result<Event> Admin::answer() const {
  for (const Instant limit = now() + patience; now() < limit && !cancel_.stop_requested();) {
    Event event(rd_kafka_queue_poll(answers_.get(), timeout_ms(50ms)));
    if (!event) continue;
    if (rd_kafka_event_error(event.get()) != 0)
      return unavailable("{}", rd_kafka_event_error_string(event.get()));
    return event;
  }
  return unavailable("{}", client_->explain(RD_KAFKA_RESP_ERR__TIMED_OUT));
}

Result<std::optional<TopicShape>> Admin::describe(const std::string& topic) const {
  const Topic handle(rd_kafka_topic_new(client_->get(), topic.c_str(), nullptr));
  for (const Instant limit = now() + patience;;) {
    const rd_kafka_metadata_t* answer = nullptr;
    auto code = rd_kafka_metadata(client_->get(), 0, handle.get(), &answer, timeout_ms(1s));
    const Metadata metadata(answer);
    const bool answered = code == 0 && metadata->topic_cnt == 1;
    if (answered) code = metadata->topics->err;
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return std::nullopt;
    if (answered && code == 0 && metadata->topics->partition_cnt > 0)
      return TopicShape{metadata->topics->partition_cnt, metadata->topics->partitions->replica_cnt};
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || now() > limit || !sleep_for(50ms, cancel_))
      return unavailable("cannot look at topic {}: {}", topic, client_->explain(code));
  }
}

Status Admin::create(const std::string& topic, TopicShape shape, const Properties& configuration) const {
  std::array<char, 256> reason{};
  const Handle<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), shape.partitions, shape.replicas, reason.data(), reason.size()));
  if (!wanted) return fatal("{}", reason.data());
  for (const auto& [name, value] : configuration)
    rd_kafka_NewTopic_set_config(wanted.get(), name.c_str(), value.c_str());
  rd_kafka_NewTopic_t* request = wanted.get();
  rd_kafka_CreateTopics(client_->get(), &request, 1, nullptr, answers_.get());

  const Event event = WEIR_TRY(answer());
  size_t count = 0;
  const auto* const* results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
  for (const rd_kafka_topic_result_t* result : std::span(results, count)) {
    const auto code = rd_kafka_topic_result_error(result);
    const char* text = rd_kafka_topic_result_error_string(result);
    if (code != 0 && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
      return fatal("{}", text != nullptr ? text : rd_kafka_err2str(code));
  }
  for (const Instant limit = now() + patience; !WEIR_TRY(describe(topic));) {
    if (now() > limit || !sleep_for(20ms, cancel_)) return unavailable("the new topic has not appeared");
  }
  return {};
}

Result<uint64_t> Admin::count_records(const std::string& topic) const {
  uint64_t count = 0;
  const int partitions = WEIR_TRY(describe(topic)).value_or(TopicShape()).partitions;
  for (int partition = 0; partition < partitions; ++partition) {
    int64_t low = 0;
    int64_t high = 0;
    const auto code = rd_kafka_query_watermark_offsets(client_->get(), topic.c_str(), partition, &low, &high,
                                                       timeout_ms(patience));
    if (code != 0) return unavailable("cannot look up offsets: {}", client_->explain(code));
    count += high - low;
  }
  return count;
}

Status Admin::delete_records(const std::string& topic) const {
  const int partitions = WEIR_TRY(describe(topic)).value_or(TopicShape()).partitions;
  const Handle<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> ends(
      rd_kafka_topic_partition_list_new(0));
  for (int partition = 0; partition < partitions; ++partition)
    rd_kafka_topic_partition_list_add(ends.get(), topic.c_str(), partition)->offset = RD_KAFKA_OFFSET_END;
  const Handle<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> wanted(
      rd_kafka_DeleteRecords_new(ends.get()));
  rd_kafka_DeleteRecords_t* request = wanted.get();
  rd_kafka_DeleteRecords(client_->get(), &request, 1, nullptr, answers_.get());

  const Event event = WEIR_TRY(answer());
  const auto* results =
      rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(event.get()));
  for (const auto& result : std::span(results->elems, results->cnt)) {
    if (result.err != 0) return fatal("{}", rd_kafka_err2str(result.err));
  }
  return {};
}

Status Admin::delete_groups(std::string_view ending) const {
  rd_kafka_ListConsumerGroups(client_->get(), nullptr, answers_.get());
  const Event listed = WEIR_TRY(answer());
  size_t count = 0;
  const auto* const* groups = rd_kafka_ListConsumerGroups_result_valid(
      rd_kafka_event_ListConsumerGroups_result(listed.get()), &count);
  for (const rd_kafka_ConsumerGroupListing_t* group : std::span(groups, count)) {
    const char* name = rd_kafka_ConsumerGroupListing_group_id(group);
    if (!std::string_view(name).ends_with(ending)) continue;
    const Handle<rd_kafka_DeleteGroup_t, rd_kafka_DeleteGroup_destroy> wanted(rd_kafka_DeleteGroup_new(name));
    rd_kafka_DeleteGroup_t* request = wanted.get();
    rd_kafka_DeleteGroups(client_->get(), &request, 1, nullptr, answers_.get());
    WEIR_TRY(answer());
  }
  return {};
}

}  // namespace weir::clients::kafka
