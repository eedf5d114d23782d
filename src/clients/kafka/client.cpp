#include "clients/kafka/client.hpp"

#include <syslog.h>

#include <array>
#include <vector>

#include "base/file.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"

namespace weir::clients::kafka {
namespace {

using Configuration = Handle<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Text = std::array<char, 512>;

// Of the properties that have a default, which are the ones that librdkafka will list.
std::vector<std::string> property_names() {
  std::vector<std::string> names;
  size_t count = 0;
  const auto add = [&](const char** pairs) {
    for (size_t i = 0; i < count; i += 2) names.emplace_back(pairs[i]);
    rd_kafka_conf_dump_free(pairs, count);
  };
  const Configuration global(rd_kafka_conf_new());
  const Handle<rd_kafka_topic_conf_t, rd_kafka_topic_conf_destroy> topic(rd_kafka_topic_conf_new());
  add(rd_kafka_conf_dump(global.get(), &count));
  add(rd_kafka_topic_conf_dump(topic.get(), &count));
  return names;
}

Status set_property(const Configuration& configuration, const std::string& name, const std::string& value) {
  Text reason{};
  switch (rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), reason.data(), reason.size())) {
    case RD_KAFKA_CONF_OK:
      return {};
    case RD_KAFKA_CONF_UNKNOWN:
      return config_error("unknown librdkafka property \"{}\"{}", name, suggestion(name, property_names()));
    default:
      return config_error("{}", reason.data());
  }
}

Status set_token(rd_kafka_t* handle, const std::filesystem::path& file) {
  constexpr size_t limit_bytes = size_t{1} << 20;
  // librdkafka asks again after four fifths of this. The broker checks the token's real expiry.
  constexpr int64_t lifetime_ms = 60'000;
  const Secret token{std::string(trim(WEIR_TRY(read_file(file, limit_bytes))))};
  Text reason{};
  if (rd_kafka_oauthbearer_set_token(handle, token.reveal().c_str(), Clock::system().epoch_ms() + lifetime_ms,
                                     "weir", nullptr, 0, reason.data(), reason.size()) != 0) {
    return unavailable("{} does not hold a token: {}", file.string(), reason.data());
  }
  return {};
}

}  // namespace

Status check_property(const std::string& name, const std::string& value) {
  return set_property(Configuration(rd_kafka_conf_new()), name, value);
}

Result<std::unique_ptr<Client>> Client::open(rd_kafka_type_t type, Settings settings) {
  std::unique_ptr<Client> client(new Client(std::move(settings)));
  Configuration configuration(rd_kafka_conf_new());
  rd_kafka_conf_set_opaque(configuration.get(), client.get());
  rd_kafka_conf_set_log_cb(configuration.get(), write_log);
  for (const auto& [name, value] : client->settings_.properties) {
    WEIR_TRY(set_property(configuration, name, value));
  }
  if (type == RD_KAFKA_PRODUCER) {
    // With callbacks a flush frees the messages, on the thread that allocated them, where it costs least.
    rd_kafka_conf_set_dr_msg_cb(configuration.get(), note_delivery);
    rd_kafka_conf_set_error_cb(configuration.get(), note_error);
  } else {
    rd_kafka_conf_set_events(configuration.get(), RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_REBALANCE);
  }
  const bool reads_token = !client->settings_.token_file.empty();
  if (reads_token) {
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(configuration.get(), refresh_token);
    rd_kafka_conf_enable_sasl_queue(configuration.get(), 1);
  }

  Text reason{};
  client->handle_.reset(rd_kafka_new(type, configuration.get(), reason.data(), reason.size()));
  if (!client->handle_) return config_error("{}: {}", client->settings_.name, reason.data());
  std::ignore = configuration.release();  // the instance owns it now
  client->events_.reset(rd_kafka_queue_get_main(client->get()));
  // On librdkafka's own thread, because an idle sink does not poll.
  if (reads_token) {
    const ErrorObject error(rd_kafka_sasl_background_callbacks_enable(client->get()));
    if (error) return config_error("{}: {}", client->settings_.name, rd_kafka_error_string(error.get()));
  }
  return client;
}

std::string Client::explain(rd_kafka_resp_err_t code) const {
  const bool unanswered = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT ||
                          code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  if (!unanswered) return rd_kafka_err2str(code);
  const std::scoped_lock lock(mutex_);
  return last_failure_.empty() ? "no broker answers" : "no broker answers: " + last_failure_;
}

size_t Client::number(const char* property) const {
  Text value{};
  size_t size = value.size();
  WEIR_ASSERT(rd_kafka_conf_get(rd_kafka_conf(get()), property, value.data(), &size) == RD_KAFKA_CONF_OK);
  return std::stoul(value.data());
}

void Client::write_log(const rd_kafka_t* handle, int level, const char* facility, const char* text) {
  Client& client = *static_cast<Client*>(rd_kafka_opaque(handle));
  std::string_view line = text;
  if (const size_t end = line.find("]: "); line.starts_with("[thrd:") && end != std::string_view::npos) {
    line.remove_prefix(end + 3);
  }
  if (level <= LOG_ERR || std::string_view(facility) == "FAIL") {
    const std::scoped_lock lock(client.mutex_);
    client.last_failure_ = line;
  }
  if (level == LOG_DEBUG) {  // only there if the `debug` property asks for it
    log::info("{}: {}", client.settings_.name, line);
  } else if (level > LOG_WARNING) {
    log::debug("{}: {}", client.settings_.name, line);
  } else if (client.settings_.throttle->allows()) {
    log::warning("{}: {}", client.settings_.name, line);
  }
}

void Client::note_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* client) {
  if (message->err == 0) return;
  static_cast<Client*>(client)->setbacks_.undelivered.push_back({message->_private, message->err});
}

void Client::note_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* client) {
  Setbacks& setbacks = static_cast<Client*>(client)->setbacks_;
  setbacks.all_brokers_down |= code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  if (code == RD_KAFKA_RESP_ERR__FATAL) setbacks.fatal_error = reason;
}

void Client::refresh_token(rd_kafka_t* handle, const char* /*unused*/, void* client) {
  Client& self = *static_cast<Client*>(client);
  const Status status = set_token(handle, self.settings_.token_file);
  if (status) return;
  rd_kafka_oauthbearer_set_token_failure(handle, status.error().message.c_str());
  const std::scoped_lock lock(self.mutex_);
  self.last_failure_ = status.error().message;
}

}  // namespace weir::clients::kafka
