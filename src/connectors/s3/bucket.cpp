#include "connectors/s3/bucket.hpp"

#include "base/module.hpp"

namespace weir::connectors {

void AwsOptions::declare(config::Options& options) {
  options.add("endpoint", endpoint,
              "The URL of a service other than Amazon's, such as MinIO. The default is `AWS_ENDPOINT_URL`.");
  options.add("region", region, "The default is `AWS_REGION`, or the profile's.");
  options.add("access_key_id", access_key_id,
              "Without it, credentials come from the environment, the profile or the machine's role.");
  options.add("secret_access_key", secret_access_key, "Goes with `access_key_id`.");
  options.add("session_token", session_token, "For temporary credentials.");
  options.add("role", role, "The ARN of a role to assume with those credentials.");
  options.add("external_id", external_id, "Given whenever a role is assumed, if its owner asks for one.");
  options.add("ca_file", ca_file, "Certificates to trust in place of the system's.");
  options.add("timeout", timeout, "How long a request may make no progress before it is tried again.");
}

Status AwsOptions::check(const config::Node& where) const {
  if (access_key_id.empty() != secret_access_key.empty())
    return where.error("give both access_key_id and secret_access_key, or neither");
  if (!endpoint.empty() && !endpoint.starts_with("http://") && !endpoint.starts_with("https://"))
    return where.error("endpoint must start with https:// or http://");
  return {};
}

Status BucketOptions::prepare(const config::Url& url) {
  bucket = url.hosts;
  if (bucket.empty() || bucket.contains(':') || !url.user.empty() || !url.query.empty()) {
    return url.node.error("expected s3://BUCKET/KEY; `endpoint` and credentials are options, and ? is %3F");
  }
  return check(url.node);
}

Result<std::shared_ptr<ObjectStore>> BucketOptions::open() const {
  return WEIR_TRY(load_module<S3Module>("s3"))->open(*this);
}

std::string key_of_url(const config::Url& url) { return url.path.empty() ? "" : url.path.substr(1); }

}  // namespace weir::connectors
