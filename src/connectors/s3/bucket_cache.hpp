#pragma once

#include <map>
#include <mutex>

#include "connectors/s3/bucket.hpp"

namespace weir::connectors {

/// Connections to many customers' buckets, each with its role. Any thread may use it.
class BucketCache {
 public:
  explicit BucketCache(BucketOptions options) : options_(std::move(options)) {}

  /// An empty `role` or `region` is that of the options.
  Result<std::shared_ptr<ObjectStore>> open(const std::string& bucket, const std::string& role,
                                            const std::string& region = {});

 private:
  const BucketOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::string>, std::shared_ptr<ObjectStore>> stores_;
};

/// Whether S3 would allow the name. One that it would not could change a request's host or path.
bool is_bucket_name(std::string_view name);

}  // namespace weir::connectors
