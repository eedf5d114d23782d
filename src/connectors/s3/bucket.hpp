#pragma once

#include "config/options.hpp"
#include "config/url.hpp"
#include "connectors/objects/object_store.hpp"

namespace weir::connectors {

class Queue;
struct QueueAddress;

/// How to reach AWS. What is left empty comes from the SDK's usual places.
struct AwsOptions {
  std::string endpoint;
  std::string region;
  std::string access_key_id;
  Secret secret_access_key;
  Secret session_token;
  std::string role;
  std::string external_id;
  std::filesystem::path ca_file;
  Duration timeout = std::chrono::seconds(30);

  void declare(config::Options& options);
  Status check(const config::Node& where) const;
};

struct BucketOptions : AwsOptions {
  std::string bucket;

  Status prepare(const config::Url& url);
  /// Touches no network.
  Result<std::shared_ptr<ObjectStore>> open() const;
};

/// The key, prefix or glob of an `s3://` URL.
std::string key_of_url(const config::Url& url);

/// What the module that links the AWS SDK offers; see base/module.hpp.
struct S3Module {
  std::shared_ptr<ObjectStore> (*open)(const BucketOptions& options);
  std::unique_ptr<Queue> (*open_queue)(const QueueAddress& address, const AwsOptions& access);
};

}  // namespace weir::connectors
