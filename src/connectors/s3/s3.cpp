#include "base/text.hpp"
#include "config/registry.hpp"
#include "connectors/ingest/listed_files.hpp"
#include "connectors/objects/object_sink.hpp"
#include "connectors/objects/object_source.hpp"
#include "connectors/objects/watcher.hpp"
#include "connectors/s3/bucket.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {
namespace {

// `name` is production's key, or its prefix with the slash.
Result<std::optional<TwinFolder>> s3_twin(const config::EndpointSpec& spec, std::string_view name) {
  if (spec.named_twin == no_twin) return std::nullopt;
  const std::optional<config::Url> url = WEIR_TRY(twin_url(spec));
  if (url && key_of_url(*url).empty()) return url->node.error("a twin needs a prefix: {}/test/", url->hosts);
  return TwinFolder::of(fmt::format("s3://{}/", url.value_or(spec.url).hosts), name,
                        url ? key_of_url(*url) : spec.named_twin);
}

Result<std::shared_ptr<ObjectStore>> open_bucket(BucketOptions options, const TwinFolder& twin) {
  options.bucket = split(twin.store, '/').at(2);
  return options.open();
}

std::vector<std::unique_ptr<config::Twin>> s3_twins(const std::optional<TwinFolder>& twin, const Lane& lane,
                                                    const BucketOptions& options) {
  if (!twin) return {};
  return only(folder_twin(*twin, lane, [options, folder = *twin] { return open_bucket(options, folder); }));
}

class S3SourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    format_.declare_reading(options);
    watching_.declare(options);
    ingest_.declare(options);
    bucket_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(bucket_.prepare(url));
    twin_ = WEIR_TRY(s3_twin(*this, selection().is_glob() ? selection().folder() : key_of_url(url)));
    twin_format_ = twin_format(format_);
    WEIR_TRY(format_.check(url.node));
    return ingest_.prepare(*this, &bucket_);
  }

  bool bounded() const override { return !watching_.enabled; }

  Result<Value> parse_again(const Record& record, Arena& arena) const override {
    return format_.parse_again(record, arena);
  }

  bool reads(std::string_view address) const override {
    const std::string bucket = fmt::format("s3://{}/", url.hosts);
    return address.starts_with(bucket) && selection().overlaps(address.substr(bucket.size()));
  }

  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    std::shared_ptr<ObjectStore> store = WEIR_TRY(bucket_.open());
    if (ingest_.applies_in(context))
      return ingest_listed({std::move(store), bucket_.bucket, selection(), watching_}, ingest_, format_,
                           context);
    if (watching_.enabled) return watch_objects(std::move(store), selection(), format_, watching_, context);
    return read_objects(std::move(store), selection(), format_);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return ingest_.twins(lane, s3_twins(twin_, lane, bucket_));
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    if (ingest_.applies_in(context)) {
      return ingest_twin(
          {WEIR_TRY(open_bucket(bucket_, *twin_)), bucket_.bucket, twin_->files(context.lane), watching_},
          ingest_, twin_format_, context);
    }
    return watch_twin(WEIR_TRY(open_bucket(bucket_, *twin_)), *twin_, twin_format_,
                      watching_.enabled ? watching_.poll_every : std::chrono::seconds(1), context);
  }

 private:
  Selection selection() const { return {"", key_of_url(url)}; }

  formats::FileFormatOptions format_;
  WatchOptions watching_{.poll_every = std::chrono::seconds(10)};
  IngestOptions ingest_;
  BucketOptions bucket_;
  std::optional<TwinFolder> twin_;
  formats::FileFormatOptions twin_format_;
};

class S3SinkSpec final : public ObjectSinkSpec {
 public:
  void declare(config::Options& options) override {
    ObjectSinkSpec::declare(options);
    bucket_.declare(options);
  }

  Status prepare() override {
    WEIR_TRY(bucket_.prepare(url));
    const std::string key = key_of_url(url);
    twin_ = WEIR_TRY(s3_twin(*this, has_path() && !key.ends_with('/') ? key + '/' : key));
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

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return s3_twins(twin_, lane, bucket_);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    return open_twin_at(WEIR_TRY(open_bucket(bucket_, *twin_)), context);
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
