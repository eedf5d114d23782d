#pragma once

#include <mutex>

#include "clients/kafka/consumer.hpp"
#include "record/ack.hpp"
#include "record/sink.hpp"
#include "record/source.hpp"

// A sweep goes through a topic as one message, which says where in each partition its snapshot lies. The
// member that gets it holds it until its whole group has committed all of that.

namespace weir::connectors::kafka {

/// The writing end, which all connections of one sink share.
class SweepWriter {
 public:
  /// An empty `topic` stands for computed ones, which get no sweep.
  SweepWriter(clients::kafka::Settings settings, std::string topic)
      : settings_(std::move(settings)), topic_(std::move(topic)) {}

  /// Call it before each write. It notes where a snapshot begins, and gives a sweep its body, which lives in
  /// `body`, or marks it as written if the topic needs none.
  Status prepare(std::span<Message* const> messages, std::string& body, const std::stop_token& cancel);

 private:
  Status finish(Message& sweep, uint32_t generation, std::string& body, const std::stop_token& cancel) const;
  Result<clients::kafka::Offsets> ends(const std::stop_token& cancel) const;

  const clients::kafka::Settings settings_;
  const std::string topic_;
  std::mutex mutex_;
  std::optional<uint32_t> generation_;  // of the last snapshot that began here
  clients::kafka::Offsets starts_;
};

/// A sweep that has been read, and not yet acknowledged.
struct PendingSweep {
  static constexpr std::string_view key = "weir-sweep";

  Version version;
  int64_t offset;
  Ack ack;
  /// The snapshot's offsets, in the partitions that have any of it.
  clients::kafka::Offsets starts;
  clients::kafka::Offsets ends;
  bool is_valid = false;

  void read(const std::string& topic, std::string_view body);
  /// Whether the topic still has all of the snapshot.
  Result<bool> is_whole(const clients::kafka::Consumer& consumer) const;
  Result<bool> is_delivered(const clients::kafka::Consumer& consumer) const;
  void push(std::string_view origin, Inlet& inlet);
};

}  // namespace weir::connectors::kafka
