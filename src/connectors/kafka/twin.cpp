#include "connectors/kafka/twin.hpp"

#include "base/text.hpp"
#include "clients/kafka/admin.hpp"
#include "connectors/kafka/address.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors::kafka {
namespace {

using clients::kafka::Admin;
using clients::kafka::TopicShape;

struct Topic {
  const config::Url* url;
  std::string name;
};

// Never compacted, so that every record can be counted, and all of them expire.
clients::kafka::Properties twin_configuration() {
  const std::string lifetime_ms = std::to_string(to_milliseconds(twin_lifetime));
  return {{"cleanup.policy", "delete"}, {"retention.ms", lifetime_ms}, {"segment.ms", lifetime_ms}};
}

class TopicTwin final : public config::Twin {
 public:
  TopicTwin(const Cluster& cluster, Topic production, Topic twin, Lane lane)
      : cluster_(cluster),
        production_(std::move(production)),
        twin_(std::move(twin)),
        lane_(std::move(lane)) {}

  std::string address() const override { return fmt::format("kafka://{}/{}", twin_.url->hosts, twin_.name); }
  std::string place() const override { return address(); }

  Result<bool> exists(const std::stop_token& cancel) override {
    return WEIR_TRY(WEIR_TRY(connect(twin_, cancel)).describe(twin_.name)).has_value();
  }

  Status create(const std::stop_token& cancel) override {
    const TopicShape shape = WEIR_TRY(production_shape(cancel));
    return WEIR_TRY(connect(twin_, cancel)).create(twin_.name, shape, twin_configuration());
  }

  Result<std::string> creation_command(const std::stop_token& cancel) override {
    std::string command = fmt::format("kafka-topics.sh --bootstrap-server {} --create --topic {}",
                                      shell_word(twin_.url->hosts), twin_.name);
    if (const TopicShape shape = WEIR_TRY(production_shape(cancel)); shape.partitions > 0)
      command += fmt::format(" --partitions {} --replication-factor {}", shape.partitions, shape.replicas);
    for (const auto& [name, value] : twin_configuration())
      command += fmt::format(" --config {}={}", name, value);
    return command;
  }

  // Kafka can only cut off the start of a log, so one run's records cannot go before another's.
  Result<Purged> purge(bool own, const std::stop_token& cancel) override {
    const Admin admin = WEIR_TRY(connect(twin_, cancel));
    std::ignore = admin.delete_groups(twin_group("", lane_));  // or else the cluster forgets them by itself
    const uint64_t records = WEIR_TRY(admin.count_records(twin_.name));
    if (records == 0) return Purged();
    const Status deleted = own ? admin.delete_records(twin_.name)
                               : fatal("weir did not create the topic, or other runs share it");
    if (deleted) return Purged{records};
    return Purged{.left = fmt::format("{}, until the topic's retention ends ({})", counted(records, "record"),
                                      deleted.error().message)};
  }

 private:
  Result<Admin> connect(const Topic& topic, const std::stop_token& cancel) const {
    return Admin::open(WEIR_TRY(cluster_.settings(*topic.url, {})), cancel);
  }

  Result<TopicShape> production_shape(const std::stop_token& cancel) const {
    if (production_.name.empty()) return TopicShape();
    return WEIR_TRY(WEIR_TRY(connect(production_, cancel)).describe(production_.name)).value_or(TopicShape());
  }

  const Cluster& cluster_;
  Topic production_;
  Topic twin_;
  Lane lane_;
};

}  // namespace

std::string twin_group(std::string_view group, const Lane& lane) {
  return fmt::format("{}-weir-test-{}", group, lane.run());
}

std::vector<std::unique_ptr<config::Twin>> topic_twins(const Cluster& cluster, const config::Url& production,
                                                       const config::Url& twin, const Lane& lane) {
  const std::vector<std::string> names = topics_in(twin).value_or(std::vector<std::string>());
  std::vector<std::string> originals = topics_in(production).value_or(std::vector<std::string>());
  originals.resize(names.size());
  std::vector<std::unique_ptr<config::Twin>> twins;
  twins.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    twins.push_back(
        std::make_unique<TopicTwin>(cluster, Topic{&production, originals[i]}, Topic{&twin, names[i]}, lane));
  }
  return twins;
}

}  // namespace weir::connectors::kafka
