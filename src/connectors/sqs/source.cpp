#include "config/registry.hpp"
#include "connectors/sqs/readers.hpp"
#include "connectors/sqs/twin.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_source.hpp"
#include "formats/message_batch.hpp"

namespace weir::connectors {
namespace {

class SqsSourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    options
        .add("read", read_,
             "Whether each message is a record, or a notification from S3 whose files are ingested. The "
             "default is `files` if there is an `archive` or `reports`, and otherwise `messages`.")
        .one_of({"messages", "files"});
    options.add(
        "visibility_timeout", hidden_for_,
        "How long after a crash or a failure a message comes again. It is extended for as long as the "
        "message is being worked on.");
    options.add("borrow", borrows_,
                "Read the messages that are waiting, and then give them all back. Other consumers do not see "
                "them meanwhile, for at most `visibility_timeout`.");
    ingest_.declare(options);
    options.add("customer_role", role_,
                "Gives the ARN of the role with which a file is read, from its `.bucket` and `.key`. Null is "
                "no role.");
    options.add("s3_endpoint", s3_endpoint_, "The URL of the files' service, if it is not `endpoint`.");
    format_.declare_reading(options);
    access_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    address_ = WEIR_TRY(QueueAddress::parse(url));
    twin_ = WEIR_TRY(twin_queue(*this, address_));
    WEIR_TRY(access_.check(url.node));
    if (hidden_for_ < std::chrono::seconds(1) || hidden_for_ > std::chrono::hours(12))
      return url.node.error("visibility_timeout must be between 1s and 12h");
    if (read_.empty()) read_ = ingest_.enabled() ? "files" : "messages";
    if (reads_files()) {
      if (borrows_) return url.node.error("only messages can be borrowed, and not the files that they name");
      twin_format_ = twin_format(format_);
      WEIR_TRY(format_.check(url.node));
      const BucketOptions buckets = bucket_access();
      return ingest_.prepare(*this, &buckets);
    }
    if (ingest_.enabled() || role_)
      return url.node.error("archive, reports and customer_role need `read: files`");
    if (message_format() == nullptr)
      return url.node.error(
          "a message is json, text or raw; to ingest the files that it names, add `read: files`");
    return {};
  }

  bool bounded() const override { return borrows_; }
  bool reads(std::string_view address) const override { return address == address_.shown(); }

  Result<Value> parse_again(const Record& record, Arena& arena) const override {
    if (!reads_files()) return formats::parse_message(message_format(), record.bytes, arena);
    const bool is_notification = record.origin->position_name == "message";
    return is_notification ? SourceSpec::parse_again(record, arena) : format_.parse_again(record, arena);
  }

  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    if (borrows_)
      return borrow_messages({WEIR_TRY(address_.open(access_)), address_.shown(), hidden_for_},
                             message_format());
    if (context.pipeline.empty())
      return url.node.error(
          "reading {} would take its messages from their consumers; add `borrow: true`, which gives them "
          "back, or use `weir tap`",
          url.shown);
    return open_at(address_, format_, context);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return ingest_.twins(lane, queue_twins(twin_, access_));
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    auto source = WEIR_TRY(open_at(*twin_, twin_format_, context));
    return reads_files() ? lifting_stamps(std::move(source), context.lane) : std::move(source);
  }

 private:
  bool reads_files() const { return read_ == "files"; }

  BucketOptions bucket_access() const {
    BucketOptions buckets{access_};
    if (!s3_endpoint_.empty()) buckets.endpoint = s3_endpoint_;
    return buckets;
  }

  // Null if the format is one of files alone.
  std::shared_ptr<const formats::MessageFormat> message_format() const {
    const formats::Format format = format_.type_of("").format;
    if (format <= formats::Format::json) return formats::json_messages();
    if (format == formats::Format::text) return formats::text_messages();
    return format == formats::Format::raw ? formats::raw_messages() : nullptr;
  }

  Result<std::unique_ptr<Source>> open_at(const QueueAddress& address,
                                          const formats::FileFormatOptions& format,
                                          const Context& context) const {
    QueueReading reading{WEIR_TRY(address.open(access_)), address.shown(), hidden_for_};
    if (!reads_files()) return read_messages(std::move(reading), message_format(), context);
    return read_notifications(std::move(reading), {ingest_, format, role_, bucket_access()}, context);
  }

  std::string read_;
  bool borrows_ = false;
  Duration hidden_for_ = std::chrono::seconds(30);
  IngestOptions ingest_;
  config::Expression role_;
  std::string s3_endpoint_;
  formats::FileFormatOptions format_;
  AwsOptions access_;

  QueueAddress address_;
  std::optional<QueueAddress> twin_;
  formats::FileFormatOptions twin_format_;
};

const bool registered = config::Registry<config::SourceSpec>::add<SqsSourceSpec>(
    {"sqs"},
    "Reads the messages of an SQS queue, or ingests the files that S3's notifications in it name. Instances "
    "share the queue, and a message is deleted once all that came of it is delivered.");

}  // namespace
}  // namespace weir::connectors
