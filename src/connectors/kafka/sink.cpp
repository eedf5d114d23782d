#include "base/text.hpp"
#include "clients/kafka/producer.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/changes/target.hpp"
#include "connectors/kafka/address.hpp"
#include "connectors/kafka/cluster.hpp"
#include "connectors/kafka/sweep.hpp"
#include "connectors/kafka/twin.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_sink.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors::kafka {
namespace {

using clients::kafka::Producer;

const Row* with_version_header(const Row& row, Arena& arena) {
  Envelope* envelope = arena.make(*row.envelope);
  const std::span headers(arena.allocate<Header>(envelope->headers.size() + 1), envelope->headers.size() + 1);
  headers[0] = {version_header, version_text(envelope->version.value_or(Version()), arena)};
  std::ranges::copy(envelope->headers, headers.begin() + 1);
  envelope->headers = headers;
  return arena.make(Row{row.body, row.record, envelope});
}

class KafkaSinkSpec final : public config::SinkSpec, public ChangeTarget {
 public:
  KafkaSinkSpec() { limits.batch_size = 50'000; }

  void declare(config::Options& options) override {
    options.add("topic", topic_,
                "Computes each record's topic. It must start with the expression's leading text, as in "
                "`\"events-\\(.type)\"`, and with the URL's path.");
    options.add("key", key, "The message's key, which chooses its partition. By default the record's own.");
    format_options_.declare(options);
    options.add("compression", compression_, "How batches are compressed.")
        .one_of({"none", "lz4", "zstd", "snappy", "gzip"});
    options.add("timeout", timeout_,
                "How long a write may go unconfirmed before weir connects afresh and repeats it.");
    cluster_.declare(options);
    declare_changes(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    const std::vector<std::string> topics = WEIR_TRY(topics_in(url));
    if (topics.size() > 1) return url.node.error("a Kafka sink writes to one topic; list a sink for each");
    if (topics.empty() && !topic_) {
      return url.node.error("the URL names no topic; write kafka://{}/topic, or compute \"topic\"",
                            url.hosts);
    }
    if (!topics.empty()) prefix_ = topics.front();
    if (topic_ && topic_.source().starts_with('"')) {
      const std::string_view literal = topic_characters(std::string_view(topic_.source()).substr(1));
      if (literal.starts_with(prefix_)) {
        prefix_ = literal;
      } else if (!prefix_.starts_with(literal)) {
        return url.node.error("\"topic\" yields names that start with {}, but the URL allows only {}*",
                              literal, prefix_);
      }
    }
    format_ = WEIR_TRY(format_options_.make(url.node));
    settings_ = WEIR_TRY(cluster_.settings(
        url,
        {
            {"enable.idempotence", "true"},
            {"partitioner", "murmur2_random"},  // as Java's producer has it
            {"compression.codec", compression_},
            {"batch.num.messages", "100000"},
            {"message.max.bytes", "70000000"},  // above any record, so that the topic's own limit decides
            {"topic.metadata.propagation.max.ms", "1000"},
        }));
    sweeps_ = std::make_shared<SweepWriter>(WEIR_TRY(cluster_.settings(url, {})), topic_ ? "" : prefix_);
    if (topic_ && named_twin.empty()) return {};
    twin_ = WEIR_TRY(twin_spec<KafkaSinkSpec>(*this, [&](KafkaSinkSpec& twin) {
      twin.topic_ = {};
      rename_path(twin.url, *this);
    }));
    return {};
  }

  std::string address() const override {
    return fmt::format("kafka://{}/{}{}", url.hosts, prefix_, topic_ ? "*" : "");
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override;

  bool is_at(std::string_view other) const override {
    if (!topic_) return covers(other, url.hosts, {prefix_});
    const std::string_view topic = other.substr(other.rfind('/') + 1);
    return topic.starts_with(prefix_) && covers(other, url.hosts, {std::string(topic)});
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    if (twin_ == nullptr) return {};
    return topic_twins(cluster_, url, twin_->url, lane);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (twin_ != nullptr) return stamping_headers(WEIR_TRY(twin_->open(context)), context.lane);
    if (!topic_ || named_twin == no_twin) return nullptr;
    return url.node.error(
        "computed topics have no twins of their own; name one topic for their test records with `twin:`, or "
        "write twin: none");
  }

  SweepWriter& sweeps() const { return *sweeps_; }
  Result<std::unique_ptr<Producer>> connect() const { return Producer::open(settings_, timeout_); }

  /// Appends the body to the parcel's bytes, which may still move: only the size of `message.body` counts.
  Status encode(const Row& row, Parcel& parcel, Message& message) const {
    message.row = is_change(row) ? with_version_header(row, parcel.arena) : &row;
    const Clearing clearing = clearing_of(row);
    if (clearing == Clearing::sweep) {  // it gets its body when it is written
      message.key = PendingSweep::key;
      message.target = prefix_;
      message.rows = 0;
      return {};
    }
    const bool truncates = clearing == Clearing::truncate;
    message.key = truncates ? row.envelope->key : WEIR_TRY(message_key(*this, row, parcel.arena));
    Arena& scratch = config::fresh_scratch();
    message.target = topic_ ? parcel.arena.copy(WEIR_TRY(topic_of(row, scratch))) : std::string_view(prefix_);
    if (truncates) {  // it has a body because compaction forgets a tombstone
      parcel.bytes.append(message.body.emplace(R"({"truncate":true})"));
    }
    if (erases(row)) return {};
    const size_t start = parcel.bytes.size();
    WEIR_TRY(format_->encode(row, parcel.bytes, scratch));
    message.body = parcel.bytes.view().substr(start);
    return {};
  }

 private:
  Result<std::string_view> topic_of(const Row& row, Arena& scratch) const {
    const std::optional<std::string_view> name = WEIR_TRY(topic_.text(row, scratch));
    if (!name) return bad_record("{} yields no topic", topic_.source());
    if (!is_topic_name(*name) || name->starts_with("__")) {  // those are Kafka's own
      return bad_record("\"{}\" cannot be a topic's name", abbreviate(*name, 100));
    }
    if (!name->starts_with(prefix_)) return bad_record("topic {} does not start with {}", *name, prefix_);
    return *name;
  }

  config::Expression topic_;
  formats::MessageFormatOptions format_options_;
  std::string compression_ = "none";
  Duration timeout_ = std::chrono::seconds(30);
  Cluster cluster_;

  std::string prefix_;  // the whole name, unless `topic_` computes it
  std::shared_ptr<const formats::MessageFormat> format_;
  clients::kafka::Settings settings_;
  std::shared_ptr<SweepWriter> sweeps_;
  std::shared_ptr<const KafkaSinkSpec> twin_;
};

class KafkaSink final : public Sink {
 public:
  KafkaSink(const KafkaSinkSpec& spec, std::unique_ptr<Producer> producer)
      : spec_(spec), producer_(std::move(producer)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    const size_t first_message = parcel.messages.size();
    const size_t first_byte = parcel.bytes.size();
    parcel.messages.reserve(first_message + rows.size());
    for (const Row& row : rows) {
      const size_t size = parcel.bytes.size();
      if (Status encoded = spec_.encode(row, parcel, parcel.messages.emplace_back()); !encoded) {
        parcel.messages.pop_back();
        parcel.bytes.truncate(size);
        batch.refuse(row, std::move(encoded.error().message));
      }
    }
    const char* next = parcel.bytes.data() + first_byte;
    for (Message& message : std::span(parcel.messages).subspan(first_message)) {
      if (!message.body) continue;
      message.body = std::string_view(next, message.body->size());
      next += message.body->size();
    }
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    if (!producer_) {
      // It opened before, so a file that it needs is probably being replaced.
      auto opened = spec_.connect();
      if (!opened) return unavailable("{}", opened.error().message);
      producer_ = std::move(*opened);
    }
    WEIR_TRY(spec_.sweeps().prepare(messages, sweep_body_, cancel));
    Status status = producer_->write(messages, cancel);
    if (!status) producer_.reset();
    return status;
  }

 private:
  const KafkaSinkSpec& spec_;
  std::string sweep_body_;
  std::unique_ptr<Producer> producer_;
};

Result<std::unique_ptr<Sink>> KafkaSinkSpec::open(const Context& /*context*/) const {
  return std::make_unique<KafkaSink>(*this, WEIR_TRY(connect()));
}

const bool registered = config::Registry<config::SinkSpec>::add<KafkaSinkSpec>(
    {"kafka"},
    "Writes to a Kafka topic, `kafka://host:port[,host:port]/topic`, with each record's key, headers and "
    "event time. A record with no body, or a delete, becomes a tombstone.");

}  // namespace
}  // namespace weir::connectors::kafka
