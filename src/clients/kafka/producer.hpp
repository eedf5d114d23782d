#pragma once

#include <map>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "clients/kafka/client.hpp"
#include "clients/kafka/partitioner.hpp"
#include "record/sink.hpp"

namespace weir::clients::kafka {

/// Writes messages to the topics that their `target` names, with their rows' headers and event times.
///
/// Messages go in rounds, each small enough to be one Kafka batch for each partition. A broker takes or
/// refuses a batch whole, so whatever fails, nothing later has overtaken it. A refused round is tried again
/// in smaller ones, until the message at fault stands alone.
class Producer {
 public:
  /// `timeout` is how long a round may go unconfirmed.
  static Result<std::unique_ptr<Producer>> open(Settings settings, Duration timeout);

  /// Marks each message as written or refused. librdkafka reads the bodies in place, so after an error the
  /// producer must be destroyed before they are.
  Status write(std::span<Message* const> messages, const std::stop_token& cancel);

 private:
  struct Failed {
    Message* message;
    rd_kafka_resp_err_t code;
  };

  Producer(std::unique_ptr<Client> client, Duration timeout, bool own_partitioner);

  Status start_round(std::span<Message* const> messages);
  rd_kafka_resp_err_t enqueue(rd_kafka_topic_t* topic, Message& message, int64_t now_ms);
  Status await_round(const std::stop_token& cancel);
  Status read_setbacks();
  Status settle_round();

  std::unique_ptr<Partitioner> partitioner_;  // null where properties have chosen another
  std::unique_ptr<Client> client_;
  std::map<std::string, Topic, std::less<>> topics_;
  Duration timeout_;
  size_t max_round_messages_;
  size_t max_round_bytes_;
  size_t round_limit_bytes_;
  bool has_written_ = false;

  std::vector<Message*> round_;
  size_t round_bytes_ = 0;
  std::vector<Failed> failed_;
};

}  // namespace weir::clients::kafka
