#include "connectors/sqs/queue.hpp"

#include <algorithm>

#include "base/module.hpp"

namespace weir::connectors {

Result<QueueAddress> QueueAddress::parse(const config::Url& url) {
  constexpr size_t longest_name = 80;
  const std::string path = key_of_url(url);
  QueueAddress address = path.empty() ? QueueAddress{"", url.hosts} : QueueAddress{url.hosts, path};
  const std::string_view stem = std::string_view(address.name).substr(0, address.name.rfind(".fifo"));
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  if (stem.empty() || address.name.size() > longest_name || !std::ranges::all_of(stem, allowed) ||
      !std::ranges::all_of(address.account, is_digit) || !url.user.empty() || !url.query.empty()) {
    return url.node.error(
        "expected sqs://QUEUE or sqs://ACCOUNT/QUEUE; `endpoint`, `region` and credentials are options");
  }
  return address;
}

Result<std::unique_ptr<Queue>> QueueAddress::open(const AwsOptions& access) const {
  return WEIR_TRY(load_module<S3Module>("s3"))->open_queue(*this, access);
}

}  // namespace weir::connectors
