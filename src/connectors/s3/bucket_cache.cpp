#include "connectors/s3/bucket_cache.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::connectors {

bool is_bucket_name(std::string_view name) {
  constexpr size_t longest = 255;
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  return !name.empty() && name.size() <= longest && !name.starts_with('.') &&
         std::ranges::all_of(name, allowed);
}

Result<std::shared_ptr<ObjectStore>> BucketCache::open(const std::string& bucket, const std::string& role,
                                                       const std::string& region) {
  constexpr size_t most_stores = 512;
  if (!is_bucket_name(bucket))
    return bad_record("\"{}\" is not a bucket's name", printable(abbreviate(bucket, 100)));
  const std::scoped_lock lock(mutex_);
  if (const auto known = stores_.find({bucket, role, region}); known != stores_.end()) return known->second;
  BucketOptions options = options_;
  options.bucket = bucket;
  if (!role.empty()) options.role = role;
  if (!region.empty()) options.region = region;
  if (stores_.size() == most_stores) stores_.clear();
  return stores_[{bucket, role, region}] = WEIR_TRY(options.open());
}

}  // namespace weir::connectors
