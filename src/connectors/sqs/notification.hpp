#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"

namespace weir::connectors {

struct CreatedObject {
  std::string bucket;
  std::string key;
  std::string region;
  uint64_t size = 0;  ///< As the notification claims.
};

/// The objects whose creation S3 announces in `body`, directly or by way of SNS. There are none in its test
/// event, or in news of a deletion.
Result<std::vector<CreatedObject>> parse_notification(std::string_view body);

}  // namespace weir::connectors
