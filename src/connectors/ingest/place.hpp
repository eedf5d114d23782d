#pragma once

#include "connectors/ingest/incoming_file.hpp"
#include "connectors/objects/folder_twin.hpp"
#include "connectors/s3/bucket_cache.hpp"

namespace weir::connectors {

/// A folder or prefix that takes one object for each ingested file.
class Place {
 public:
  struct Folder {
    std::shared_ptr<ObjectStore> store;
    std::string name;  ///< Empty, or ends with a slash.
  };

  Status parse(const config::Node& node, config::Scope& scope);
  /// `access` is the source's own way to S3, which a place without one takes over.
  Status prepare(const BucketOptions* access);

  /// As `SinkSpec::address`.
  std::string address() const;
  const config::Url& url() const { return url_; }
  /// Whether the file decides where it is, so that a failure is one customer's alone.
  bool varies() const { return bucket_of_ || path_; }

  /// A test lane has one twin for all customers. Nothing if it has none.
  Result<std::optional<Folder>> folder_for(const IncomingFile& file, const Lane& lane) const;
  /// Null if there is none.
  std::unique_ptr<config::Twin> twin(const Lane& lane) const;

 private:
  bool is_local() const { return url_.scheme == "file"; }
  Result<std::shared_ptr<ObjectStore>> open_store() const;

  config::Url url_;
  config::Expression path_;
  config::Expression bucket_of_;
  BucketOptions bucket_;
  bool has_access_ = false;

  std::string folder_;
  std::optional<TwinFolder> twin_;
  std::shared_ptr<BucketCache> buckets_;
};

}  // namespace weir::connectors

template <>
struct weir::config::OptionType<weir::connectors::Place> {
  static Shape shape() { return {"any"}; }
  static Status parse(const Node& node, Scope& scope, connectors::Place& target) {
    return target.parse(node, scope);
  }
};
