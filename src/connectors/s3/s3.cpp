#include "config/registry.hpp"
#include "connectors/objects/object_sink.hpp"
#include "connectors/objects/object_source.hpp"
#include "connectors/objects/watcher.hpp"
#include "connectors/s3/bucket.hpp"

namespace weir::connectors {
namespace {

class S3SourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    format_.declare_reading(options);
    watching_.declare(options);
    bucket_.declare(options);
  }

  Status prepare() override {
    WEIR_TRY(bucket_.prepare(url));
    return format_.check(url.node);
  }

  bool bounded() const override { return !watching_.enabled; }

  bool reads(std::string_view address) const override {
    const std::string bucket = fmt::format("s3://{}/", url.hosts);
    return address.starts_with(bucket) && selection().overlaps(address.substr(bucket.size()));
  }

  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    std::shared_ptr<ObjectStore> store = WEIR_TRY(bucket_.open());
    if (watching_.enabled) return watch_objects(std::move(store), selection(), format_, watching_, context);
    return read_objects(std::move(store), selection(), format_);
  }

 private:
  Selection selection() const { return {"", key_of_url(url)}; }

  formats::FileFormatOptions format_;
  WatchOptions watching_{.poll_every = std::chrono::seconds(10)};
  BucketOptions bucket_;
};

class S3SinkSpec final : public ObjectSinkSpec {
 public:
  void declare(config::Options& options) override {
    ObjectSinkSpec::declare(options);
    bucket_.declare(options);
  }

  Status prepare() override {
    WEIR_TRY(bucket_.prepare(url));
    return ObjectSinkSpec::prepare();
  }

  std::string address() const override {
    std::string address = fmt::format("s3://{}/{}", url.hosts, key_of_url(url));
    if (!has_path()) return address;
    return fmt::format("{}{}{}", address, address.ends_with('/') ? "" : "/", any_name);
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    return open_at(WEIR_TRY(bucket_.open()), key_of_url(url), context);
  }

 private:
  BucketOptions bucket_;
};

const bool source_registered = config::Registry<config::SourceSpec>::add<S3SourceSpec>(
    {"s3"},
    "Reads an object, every object under a prefix, or those that a glob matches, in any file format.");

const bool sink_registered = config::Registry<config::SinkSpec>::add<S3SinkSpec>(
    {"s3"},
    "Writes one object, or objects rolled by size and time under a prefix (`s3://bucket/out/`). A record is "
    "acknowledged once its object is stored.");

}  // namespace
}  // namespace weir::connectors
