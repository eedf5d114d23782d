#pragma once

#include "base/file.hpp"
#include "connectors/s3/bucket.hpp"

namespace weir::connectors {

/// The calls that weir makes to one bucket. Any number of threads may use it at once. Nothing is retried
/// here: a service that is down, slow or refusing credentials is `unavailable`.
class S3Client {
 public:
  static std::shared_ptr<S3Client> open(const BucketOptions& options);

  virtual ~S3Client() = default;

  virtual std::string shown(const std::string& key) const = 0;
  virtual Result<std::optional<Object>> head(const std::string& key, const std::stop_token& stop) const = 0;
  /// Every page.
  virtual Result<std::vector<Object>> list(const std::string& prefix, const std::stop_token& stop) const = 0;
  /// Fails if the object is no longer that version.
  virtual Result<std::string> get(const Object& object, uint64_t offset, size_t length,
                                  const std::stop_token& stop) const = 0;
  virtual Status remove(const std::string& key, const std::stop_token& stop) const = 0;
  /// Stores all of `file`, or nothing.
  virtual Status put(const std::string& key, const Descriptor& file, uint64_t size,
                     const std::stop_token& stop) const = 0;
};

}  // namespace weir::connectors
