#include "clients/kafka/partitioner.hpp"

namespace weir::clients::kafka {

bool Partitioner::stands_in(Properties& properties) {
  const auto named = properties.find("partitioner");
  return named != properties.end() && named->second == "murmur2_random" &&
         properties.try_emplace("sticky.partitioning.linger.ms", "0").second;
}

rd_kafka_topic_conf_t* Partitioner::configuration(const Client& client) {
  rd_kafka_topic_conf_t* configuration = rd_kafka_default_topic_conf_dup(client.get());
  rd_kafka_topic_conf_set_partitioner_cb(configuration, choose);
  rd_kafka_topic_conf_set_opaque(configuration, this);
  return configuration;
}

int32_t Partitioner::choose(const rd_kafka_topic_t* topic, const void* key, size_t key_size,
                            int32_t partitions, void* self, void* message) {
  auto& last = *static_cast<Partitioner*>(self);
  if (const int32_t same = last.partition_; key == nullptr && last.topic_ == topic && same < partitions)
    return same;
  const int32_t chosen =
      rd_kafka_msg_partitioner_murmur2_random(topic, key, key_size, partitions, self, message);
  if (key == nullptr) {
    last.partition_ = chosen;
    last.topic_ = topic;
  }
  return chosen;
}

}  // namespace weir::clients::kafka
