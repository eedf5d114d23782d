#include "base/text.hpp"
#include "clients/kafka/consumer.hpp"
#include "config/endpoint.hpp"
#include "connectors/kafka/address.hpp"
#include "connectors/kafka/cluster.hpp"
#include "verdict/gauges.hpp"

namespace weir::verdict {
namespace {

using clients::kafka::Consumer;
using clients::kafka::Offsets;

struct Group final : config::EndpointSpec {
  void declare(config::Options& options) override {
    options.add("group", name, "The consumer group.").required();
    cluster.declare(options);
  }

  Status prepare() override {
    topics = WEIR_TRY(connectors::kafka::topics_in(url));
    if (url.scheme != "kafka" || topics.empty()) return url.node.error("expected kafka://host:9092/topic");
    settings = WEIR_TRY(cluster.settings(url, {{"enable.auto.commit", "false"}}));
    settings.properties["group.id"] = name;
    return {};
  }

  std::string name;
  connectors::kafka::Cluster cluster;
  std::vector<std::string> topics;
  clients::kafka::Settings settings;
};

/// How far a group's commits are behind its topics' ends. It never joins the group.
class KafkaGauge final : public Gauge {
 public:
  KafkaGauge(std::shared_ptr<const Group> group, size_t limit, std::unique_ptr<clients::kafka::Client> client)
      : group_(std::move(group)), limit_(limit), consumer_(std::move(client)) {}

  Result<std::optional<std::string>> read(const std::stop_token& /*cancel*/) override {
    const Offsets partitions = WEIR_TRY(consumer_.partitions_of(group_->topics));
    Offsets reached = WEIR_TRY(consumer_.committed(partitions));
    if (reached.empty()) return fatal("the group {} has no offsets in {}", group_->name, group_->url.shown);
    if (reached.size() < partitions.size())
      reached.merge(WEIR_TRY(consumer_.offsets_at(partitions, Consumer::beginning)));
    uint64_t lag = 0;
    for (const auto& [partition, end] : WEIR_TRY(consumer_.offsets_at(partitions, Consumer::end)))
      lag += std::max<int64_t>(end - reached[partition], 0);
    if (lag <= limit_) return std::nullopt;
    return fmt::format("the group {} has a lag of {}; the limit is {}", group_->name, counted(lag, "record"),
                       limit_);
  }

 private:
  const std::shared_ptr<const Group> group_;
  const size_t limit_;
  Consumer consumer_;
};

}  // namespace

Status prepare_kafka_gauge(Guard& guard, const config::Node& endpoint, config::Scope& scope) {
  const auto group = std::make_shared<Group>();
  group->url = WEIR_TRY(config::endpoint_url(endpoint));
  config::Options options;
  group->declare(options);
  WEIR_TRY(config::configure_endpoint(*group, options, endpoint, scope, "a guard's topic"));
  if (!guard.lag) return endpoint.error("a guard on Kafka needs a limit: lag");
  guard.open = [group, limit = *guard.lag](state::Store&) -> Result<std::unique_ptr<Gauge>> {
    auto client = WEIR_TRY(clients::kafka::Client::open(RD_KAFKA_CONSUMER, group->settings));
    return std::make_unique<KafkaGauge>(group, limit, std::move(client));
  };
  return {};
}

}  // namespace weir::verdict
