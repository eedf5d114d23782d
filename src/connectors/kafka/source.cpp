#include "base/moment.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/changes/feed.hpp"
#include "connectors/kafka/address.hpp"
#include "connectors/kafka/change_formats.hpp"
#include "connectors/kafka/cluster.hpp"
#include "connectors/kafka/topic_reader.hpp"
#include "connectors/kafka/twin.hpp"
#include "connectors/twins/naming.hpp"
#include "formats/message_source.hpp"

namespace weir::connectors::kafka {
namespace {

using clients::kafka::Client;
using clients::kafka::Consumer;

/// A place in every partition, as `Consumer::offsets_at` takes it.
struct Moment {
  int64_t time = Consumer::beginning;
};

}  // namespace
}  // namespace weir::connectors::kafka

template <>
struct weir::config::OptionType<weir::connectors::kafka::Moment> {
  static Shape shape() { return {"text"}; }
  static Status parse(const Node& node, Scope& /*scope*/, connectors::kafka::Moment& target) {
    using clients::kafka::Consumer;
    if (node.text == "beginning" || node.text == "end") {
      target.time = node.text == "end" ? Consumer::end : Consumer::beginning;
    } else if (const auto moment = parse_moment(node.text)) {
      target.time = std::max<int64_t>(*moment, 0);
    } else {
      return node.error(
          "expected beginning, end, a time such as 2026-01-31T08:00:00Z, or how long ago, such as 15m");
    }
    return {};
  }
};

namespace weir::connectors::kafka {
namespace {

constexpr const char* usual_fetch_bytes = "1048576";

class KafkaSourceSpec final : public config::SourceSpec, public ChangeFeed, public formats::MessageSource {
 public:
  void declare(config::Options& options) override {
    options.add(
        "group", group_,
        "The consumer group, by default the pipeline's name. Instances in one group share the partitions.");
    options.add(
        "commit", commit_,
        "Whether to commit what has been delivered: by default in a pipeline, and not in `weir map`. "
        "Otherwise weir joins no group and reads every partition, from the offsets of `group` if given.");
    options.add("start", start_,
                "Where to start in a topic that the group has no offsets for: `beginning` (the default), "
                "`end`, an ISO 8601 time, or how long ago, such as `15m`.");
    options.add("until", until_,
                "Makes the read finite: it stops at the present `end`, or at a time as for `start`.");
    format_options_.declare(options, true);
    options.add(
        "modified", modified_,
        "For changes: when a document was last modified, in epoch milliseconds or ISO 8601. Latency is "
        "measured from then.");
    options.add("commit_interval", commit_interval_, "How often offsets are committed.");
    cluster_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    topics_ = WEIR_TRY(topics_in(url));
    if (topics_.empty()) return url.node.error("the URL names no topic; write kafka://{}/topic", url.hosts);
    format_ = change_messages(WEIR_TRY(format_options_.make(url.node)),
                              {format_options_.name(), topics_.size() == 1, modified_});
    settings_ = WEIR_TRY(cluster_.settings(
        url,
        {
            {"enable.auto.commit", "false"},
            {"enable.auto.offset.store", "false"},
            {"auto.offset.reset", "error"},
            {"enable.partition.eof", "true"},
            {"isolation.level", "read_committed"},
            {"check.crcs", "true"},
            {"queued.max.messages.kbytes", "2048"},
            {"queued.min.messages", "10000"},
            {"fetch.max.bytes", usual_fetch_bytes},  // so that a fetch is still in the cache when it is read
            {"fetch.queue.backoff.ms", "2"},         // the default of a second starves a quick reader
            {"fetch.wait.max.ms", "100"},
            {"fetch.error.backoff.ms", "100"},
            {"topic.metadata.refresh.interval.ms", "30000"},
        }));
    // Under the newer protocol these are the broker's to choose.
    auto& properties = settings_.properties;
    if (properties.try_emplace("group.protocol", "classic").first->second == "classic") {
      properties.try_emplace("partition.assignment.strategy", "cooperative-sticky");
      properties.try_emplace("session.timeout.ms", "10000");
      properties.try_emplace("heartbeat.interval.ms", "1000");
    }
    twin_ = WEIR_TRY(
        twin_spec<KafkaSourceSpec>(*this, [&](KafkaSourceSpec& twin) { rename_path(twin.url, *this); }));
    return {};
  }

  bool bounded() const override { return until_.has_value(); }

  std::shared_ptr<const formats::MessageFormat> message_format() const override { return format_; }

  bool gives_changes() const override {
    return format_options_.name() == "debezium" || format_options_.name() == "couchbase";
  }
  std::string feed_name() const override { return url.shown; }
  std::string replaying_group(const std::string& pipeline) const override {
    return group_.empty() ? pipeline : group_;
  }

  Result<std::unique_ptr<Source>> open_snapshot(const Context& context, uint32_t /*generation*/,
                                                Version& /*taken*/) const override {
    KafkaSourceSpec all = *this;
    all.commit_ = false;
    all.group_.clear();
    all.start_ = {};
    all.until_ = {Consumer::end};
    return all.open(context);
  }

  bool reads(std::string_view address) const override { return covers(address, url.hosts, topics_); }

  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    const bool commits = commit_.value_or(!context.pipeline.empty());
    Reading reading{.topics = topics_,
                    .group = group_.empty() && commits ? context.pipeline : group_,
                    .commits = commits,
                    .sweeps = commits && has_keyed_target,
                    .commit_interval = commit_interval_,
                    .start = start_.time,
                    .until = until_.transform([](Moment moment) { return moment.time; }),
                    .format = format_};
    if (commits && reading.group.empty()) return url.node.error("to commit offsets, name a \"group\"");
    clients::kafka::Settings settings = settings_;
    // librdkafka assigns partitions only if it has a group's name. This one is never joined or committed to.
    settings.properties["group.id"] = reading.group.empty() ? "weir-no-group" : reading.group;
    auto client = WEIR_TRY(Client::open(RD_KAFKA_CONSUMER, std::move(settings)));
    return std::make_unique<TopicReader>(std::move(reading), std::move(client), context.clock);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    if (twin_ == nullptr) return {};
    return topic_twins(cluster_, url, twin_->url, lane);
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (twin_ == nullptr) return nullptr;
    KafkaSourceSpec run = *twin_;
    run.commit_ = commit_.value_or(true) && !context.pipeline.empty();
    run.group_ = *run.commit_ ? twin_group(group_.empty() ? context.pipeline : group_, context.lane) : "";
    run.start_ = {context.lane.opened_ms()};
    run.until_.reset();
    // A watch that falls behind would hold a whole fetch of compressed messages, at a hundred times its size.
    std::string& fetch_bytes = run.settings_.properties["fetch.max.bytes"];
    if (context.pipeline.empty() && fetch_bytes == usual_fetch_bytes) {
      fetch_bytes = "262144";
      run.settings_.properties.try_emplace("message.max.bytes", fetch_bytes);  // which it may not be below
    }
    run.settings_.properties.erase("group.instance.id");
    return run.open(context);
  }

 private:
  std::string group_;
  std::optional<bool> commit_;
  Moment start_;
  std::optional<Moment> until_;
  formats::MessageFormatOptions format_options_;
  config::Expression modified_;
  Duration commit_interval_ = std::chrono::seconds(1);
  Cluster cluster_;

  std::vector<std::string> topics_;
  std::shared_ptr<const formats::MessageFormat> format_;
  clients::kafka::Settings settings_;
  std::shared_ptr<const KafkaSourceSpec> twin_;
};

const bool registered = config::Registry<config::SourceSpec>::add<KafkaSourceSpec>(
    {"kafka"},
    "Reads Kafka topics, `kafka://host:port[,host:port]/topic[,topic]`, as a member of a consumer group. "
    "`$meta` has `topic`, `partition`, `offset` and `timestamp`. The formats `debezium` and `couchbase` read "
    "those connectors' change events.");

}  // namespace
}  // namespace weir::connectors::kafka
