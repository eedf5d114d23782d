#include "connectors/kafka/cluster.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace weir::connectors::kafka {
namespace {

using clients::kafka::Properties;
using clients::kafka::Settings;

struct Reserved {
  std::string_view name;
  std::array<std::string_view, 2> allowed;  // values that say what weir does anyway
  std::string_view reason;
};

constexpr std::string_view commits_itself = "weir commits an offset only once its record is delivered";
constexpr std::string_view keeps_order = "retries would lose or reorder records";
constexpr std::string_view names_brokers = "the URL names the brokers";
constexpr std::string_view has_timeout =
    "later records could overtake an expired one; use the option \"timeout\"";
constexpr std::string_view starts_on_purpose =
    "it would skip records that were lost to retention in silence; the option \"start\" says where a new "
    "group begins";

constexpr std::array reserved{
    Reserved{"enable.auto.commit", {"false"}, commits_itself},
    Reserved{"auto.commit.enable", {"false"}, commits_itself},
    Reserved{"enable.auto.offset.store", {"false"}, commits_itself},
    Reserved{"offset.store.method", {"broker"}, commits_itself},
    Reserved{"auto.offset.reset", {"error"}, starts_on_purpose},
    Reserved{"enable.partition.eof", {"true"}, "weir needs to know where a partition ends"},
    Reserved{"consume.callback.max.messages", {}, "weir cuts its own batches"},
    Reserved{"group.id", {}, "use the option \"group\""},
    Reserved{"bootstrap.servers", {}, names_brokers},
    Reserved{"metadata.broker.list", {}, names_brokers},
    Reserved{"test.mock.num.brokers", {}, names_brokers},
    Reserved{"acks", {"all", "-1"}, "a confirmed record could still be lost"},
    Reserved{"request.required.acks", {"all", "-1"}, "a confirmed record could still be lost"},
    Reserved{"enable.idempotence", {"true"}, keeps_order},
    Reserved{"queuing.strategy", {"fifo"}, keeps_order},
    Reserved{"transactional.id", {}, "weir delivers at least once, without transactions"},
    Reserved{"message.timeout.ms", {"0"}, has_timeout},
    Reserved{"delivery.timeout.ms", {"0"}, has_timeout},
    Reserved{"log.queue", {"false"}, "librdkafka's log goes to weir's"},
};

Status check_allowed(std::string_view name, std::string_view value) {
  // librdkafka also knows a topic's properties by this prefix.
  if (name.starts_with("topic.")) name.remove_prefix(name.find('.') + 1);
  if (name == "partitioner" && value == "random") {
    return config_error(
        "the random partitioner would scatter the records of one key, and so lose their order");
  }
  const auto* rule = std::ranges::find(reserved, name, &Reserved::name);
  if (rule == reserved.end() || (!value.empty() && std::ranges::contains(rule->allowed, to_lower(value))))
    return {};
  return config_error("the property {} cannot be changed: {}", name, rule->reason);
}

void set_if_given(Properties& properties, const char* name, const std::string& value) {
  if (!value.empty()) properties[name] = value;
}

}  // namespace

void Cluster::Tls::declare(config::Options& options) {
  options.add("ca", ca, "A PEM file of the authorities to trust, instead of the system's.");
  options.add("certificate", certificate, "A PEM certificate that identifies weir to the brokers.");
  options.add("key", key, "The certificate's private key, as a PEM file.");
  options.add("key_password", key_password, "The password of that key, if it has one.");
}

void Cluster::Tls::apply(Properties& properties) const {
  set_if_given(properties, "ssl.ca.location", ca);
  set_if_given(properties, "ssl.certificate.location", certificate);
  set_if_given(properties, "ssl.key.location", key);
  set_if_given(properties, "ssl.key.password", key_password.reveal());
}

void Cluster::Sasl::declare(config::Options& options) {
  options.add("mechanism", mechanism, "How to log in.")
      .one_of({"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"})
      .required();
  options.add("user", user, "For PLAIN and SCRAM.");
  options.add("password", password, "For PLAIN and SCRAM.");
  options.add("token_file", token_file,
              "For OAUTHBEARER: a file that holds a token. It is read again each minute.");
  options.add("token_url", token_url, "For OAUTHBEARER: an OpenID Connect token endpoint to ask instead.");
  options.add("client_id", client_id, "For `token_url`.");
  options.add("client_secret", client_secret, "For `token_url`.");
  options.add("scope", scope, "The scope to ask `token_url` for.");
}

Status Cluster::Sasl::apply(const config::Node& where, Settings& settings) const {
  const bool by_password = !user.empty() || !password.empty();
  const bool by_endpoint =
      !token_url.empty() || !client_id.empty() || !client_secret.empty() || !scope.empty();
  const bool by_file = !token_file.empty();
  if (mechanism != "OAUTHBEARER") {
    if (user.empty() || password.empty() || by_endpoint || by_file) {
      return where.error("SASL {} takes \"user\" and \"password\", and nothing else", mechanism);
    }
  } else if (by_password || by_endpoint == by_file ||
             (by_endpoint && (token_url.empty() || client_id.empty() || client_secret.empty()))) {
    return where.error(
        "SASL OAUTHBEARER takes either \"token_file\", or \"token_url\", \"client_id\" and "
        "\"client_secret\"");
  }
  Properties& properties = settings.properties;
  properties["sasl.mechanism"] = mechanism;
  set_if_given(properties, "sasl.username", user);
  set_if_given(properties, "sasl.password", password.reveal());
  if (by_endpoint) properties["sasl.oauthbearer.method"] = "oidc";
  set_if_given(properties, "sasl.oauthbearer.token.endpoint.url", token_url);
  set_if_given(properties, "sasl.oauthbearer.client.id", client_id);
  set_if_given(properties, "sasl.oauthbearer.client.secret", client_secret.reveal());
  set_if_given(properties, "sasl.oauthbearer.scope", scope);
  settings.token_file = token_file;
  return {};
}

void Cluster::declare(config::Options& options) {
  options.add("tls", tls_,
              "Connects with TLS, and verifies the brokers. `{}` trusts the system's authorities.");
  options.add("sasl", sasl_, "Logs in with SASL.");
  options.add("properties", properties_,
              "A map of librdkafka properties, which override weir's choices. Those that would break the "
              "delivery promise are refused.");
}

Status Cluster::apply_properties(Properties& properties) const {
  using enum config::Node::Type;
  if (properties_.type != map && properties_.type != null) {
    return properties_.error("expected a map of librdkafka properties to values");
  }
  for (const auto& [key, value] : properties_.entries) {
    if (value.type != scalar) return value.error("the property {} needs one value", key.text);
    if (names_a_secret(key.text)) static_cast<void>(Secret(value.text));
    const Status valid = check_allowed(key.text, value.text).and_then([&] {
      return clients::kafka::check_property(key.text, value.text);
    });
    if (!valid) return within(key.place(), valid.error());
    properties[key.text] = value.text;
  }
  return {};
}

Result<Settings> Cluster::settings(const config::Url& url, Properties defaults) const {
  Settings settings{.name = url.shown, .properties = std::move(defaults)};
  Properties& properties = settings.properties;
  properties["bootstrap.servers"] = url.hosts;
  properties["client.id"] = "weir";
  properties["socket.keepalive.enable"] = "true";
  properties["socket.nagle.disable"] = "true";
  properties["reconnect.backoff.max.ms"] = "2000";
  properties["security.protocol"] = fmt::format("{}{}", sasl_ ? "sasl_" : "", tls_ ? "ssl" : "plaintext");
  if (tls_) tls_->apply(properties);
  if (sasl_) WEIR_TRY(sasl_->apply(url.node, settings));
  WEIR_TRY(apply_properties(properties));
  // The linked OpenSSL would look for the system's authorities where it was built.
  if (!properties.contains("ssl.ca.pem")) properties.try_emplace("ssl.ca.location", "probe");
  if (!properties.contains("https.ca.pem")) properties.try_emplace("https.ca.location", "probe");
  return settings;
}

}  // namespace weir::connectors::kafka
