#include "connectors/ingest/place.hpp"

#include "base/text.hpp"
#include "config/endpoint.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/objects/path_encoder.hpp"

namespace weir::connectors {
namespace {

std::string as_folder(std::string name) {
  if (!name.empty() && !name.ends_with('/')) name += '/';
  return name;
}

Result<std::string> choose(std::string_view option, const config::Expression& expression,
                           const IncomingFile& file) {
  const auto chosen =
      choose_for_file(expression, file.bucket, file.bucket.empty() ? file.name : file.object.name);
  if (!chosen) return within(option, chosen.error());
  if (!*chosen) return bad_record("{}: {} gives null", option, expression.source());
  return **chosen;
}

}  // namespace

Status Place::parse(const config::Node& node, config::Scope& scope) {
  url_ = WEIR_TRY(config::endpoint_url(node));
  if ((!is_local() && url_.scheme != "s3") || url_.path == standard_stream)
    return url_.node.error("expected a folder, or s3://BUCKET/PREFIX/");
  config::Options options;
  options.add("path", path_, "Gives a folder under the URL, from the file's `.bucket` and `.key`.");
  if (!is_local()) {
    options.add("bucket", bucket_of_, "Gives the bucket, in place of the URL's.");
    bucket_.declare(options);
  }
  config::Node given = node.without("url");
  given.type = config::Node::Type::map;
  has_access_ = !given.without("path").without("bucket").entries.empty();
  return options.parse(given, scope, "this place");
}

Status Place::prepare(const BucketOptions* access) {
  if (is_local()) {
    folder_ = as_folder(local_selection(url_).name());
    twin_ = TwinFolder::of("", as_folder(resolved_path(folder_)), "");
    return {};
  }
  if (!has_access_ && access != nullptr) bucket_ = *access;
  WEIR_TRY(bucket_.prepare(url_));
  folder_ = as_folder(key_of_url(url_));
  twin_ = TwinFolder::of(fmt::format("s3://{}/", bucket_.bucket), folder_, "");
  buckets_ = std::make_shared<BucketCache>(bucket_);
  return {};
}

std::string Place::address() const {
  return is_local() ? as_folder(resolved_path(folder_)) : fmt::format("s3://{}/{}", bucket_.bucket, folder_);
}

Result<std::shared_ptr<ObjectStore>> Place::open_store() const {
  static const formats::FileFormatOptions as_it_is;
  return is_local() ? local_store(as_it_is) : buckets_->open(bucket_.bucket, "");
}

Result<std::optional<Place::Folder>> Place::folder_for(const IncomingFile& file, const Lane& lane) const {
  if (!lane.is_production()) {
    if (!twin_) return std::nullopt;
    return Folder{WEIR_TRY(open_store()), twin_->folder(lane)};
  }
  Folder folder{nullptr, folder_};
  folder.store = bucket_of_
                     ? WEIR_TRY(buckets_->open(WEIR_TRY(choose("bucket", bucket_of_, file)), file.role))
                     : WEIR_TRY(open_store());
  if (!path_) return folder;
  const std::string path = WEIR_TRY(choose("path", path_, file));
  WEIR_TRY(check_path(path));
  folder.name += as_folder(path);
  return folder;
}

std::unique_ptr<config::Twin> Place::twin(const Lane& lane) const {
  return twin_ ? folder_twin(*twin_, lane, [this] { return open_store(); }) : nullptr;
}

}  // namespace weir::connectors
