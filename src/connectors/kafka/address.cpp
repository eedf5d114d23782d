#include "connectors/kafka/address.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::connectors::kafka {
namespace {

constexpr size_t max_topic_bytes = 249;

std::string canonical_broker(std::string_view broker) {
  const size_t colon = broker.ends_with(']') ? std::string_view::npos : broker.rfind(':');
  const std::string host = to_lower(trim(broker.substr(0, colon)));
  const bool loopback = host == "localhost" || host == "[::1]";
  return fmt::format("{}{}", loopback ? "127.0.0.1" : host,
                     colon == std::string_view::npos ? ":9092" : broker.substr(colon));
}

}  // namespace

std::string_view topic_characters(std::string_view text) {
  return text.substr(
      0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"));
}

bool is_topic_name(std::string_view name) {
  return !name.empty() && name.size() <= max_topic_bytes && name != "." && name != ".." &&
         topic_characters(name) == name;
}

Result<std::vector<std::string>> topics_in(const config::Url& url) {
  if (url.hosts.empty()) return url.node.error("the URL names no broker; write kafka://host:9092/topic");
  if (!url.user.empty() || !url.password.empty()) {
    return url.node.error("a Kafka URL takes no credentials; give them under \"sasl\", with their mechanism");
  }
  if (!url.query.empty()) {
    return url.node.error("a Kafka URL takes no query; write options beside it: {{url: '{}', {}: ...}}",
                          url.shown, url.query.front().first);
  }
  std::vector<std::string> topics;
  if (url.path.size() <= 1) return topics;
  for (const std::string_view topic : split(std::string_view(url.path).substr(1), ',')) {
    if (!is_topic_name(topic)) {
      return url.node.error(
          "\"{}\" cannot be a topic's name: use up to {} letters, digits, \".\", \"_\" and \"-\"", topic,
          max_topic_bytes);
    }
    if (!std::ranges::contains(topics, topic)) topics.emplace_back(topic);
  }
  return topics;
}

bool covers(std::string_view address, std::string_view hosts, const std::vector<std::string>& topics) {
  constexpr std::string_view scheme = "kafka://";
  if (!address.starts_with(scheme)) return false;
  address.remove_prefix(scheme.size());
  const size_t slash = address.find('/');
  const std::string_view written = address.substr(slash + 1);
  const auto theirs = split(address.substr(0, slash), ',');
  const bool same_cluster = std::ranges::any_of(split(hosts, ','), [&](std::string_view broker) {
    return std::ranges::contains(theirs, canonical_broker(broker), canonical_broker);
  });
  return same_cluster && std::ranges::any_of(topics, [&](const std::string& topic) {
           return written.ends_with('*') ? topic.starts_with(topic_characters(written)) : topic == written;
         });
}

}  // namespace weir::connectors::kafka
