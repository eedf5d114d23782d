#pragma once

#include <atomic>

#include "clients/kafka/client.hpp"

namespace weir::clients::kafka {

/// Chooses as librdkafka's `murmur2_random` does, but keeps messages with no key on one partition until told
/// to move on. librdkafka would ask the clock and the partition for each, which is a tenth of a write's time.
/// It must outlive the client.
class Partitioner {
 public:
  /// Whether `properties` leave the choice to it. If so, they are changed to hand it every message.
  static bool stands_in(Properties& properties);

  /// For `rd_kafka_topic_new`, which takes it over.
  rd_kafka_topic_conf_t* configuration(const Client& client);

  void move_on() { topic_ = nullptr; }

 private:
  static int32_t choose(const rd_kafka_topic_t* topic, const void* key, size_t key_size, int32_t partitions,
                        void* self, void* message);

  // librdkafka's own thread chooses for messages that had to wait for a topic's partitions.
  std::atomic<const rd_kafka_topic_t*> topic_ = nullptr;
  std::atomic<int32_t> partition_ = 0;
};

}  // namespace weir::clients::kafka
