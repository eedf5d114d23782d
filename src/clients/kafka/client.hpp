#pragma once

#include <librdkafka/rdkafka.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/handle.hpp"
#include "base/log.hpp"

namespace weir::clients::kafka {

using Properties = std::map<std::string, std::string, std::less<>>;
using Queue = Handle<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Event = Handle<rd_kafka_event_t, rd_kafka_event_destroy>;
using Topic = Handle<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using Metadata = Handle<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using ErrorObject = Handle<rd_kafka_error_t, rd_kafka_error_destroy>;

/// Whether librdkafka has this property and takes this value for it.
Status check_property(const std::string& name, const std::string& value);

struct Settings {
  std::string name;  ///< For log lines.
  Properties properties;
  /// If not empty, an OAUTHBEARER token is read from here, and again every few minutes.
  std::filesystem::path token_file;
  /// Shared by copies, so that a client that replaces a failed one does not repeat its log lines.
  std::shared_ptr<log::Throttle> throttle = std::make_shared<log::Throttle>();
};

/// What a producer has heard of while it was flushed.
struct Setbacks {
  struct Undelivered {
    void* message;  ///< The opaque pointer that it was given.
    rd_kafka_resp_err_t code;
  };
  std::vector<Undelivered> undelivered;
  bool all_brokers_down = false;
  std::optional<std::string> fatal_error;
};

/// A librdkafka instance, whose log goes to weir's. It connects in the background. Its queues, events and
/// topics must be destroyed before it is.
class Client {
 public:
  /// Properties that do not go together, or that name an unreadable file, are a configuration error.
  static Result<std::unique_ptr<Client>> open(rd_kafka_type_t type, Settings settings);

  rd_kafka_t* get() const { return handle_.get(); }

  /// A consumer's next error, or null.
  Event poll() const { return Event(rd_kafka_queue_poll(events_.get(), 0)); }

  /// For the thread that flushes a producer.
  Setbacks take_setbacks() { return std::exchange(setbacks_, {}); }

  /// The text of `code`. Where that only says that no broker answered, also the last cause of that.
  std::string explain(rd_kafka_resp_err_t code) const;

  /// The value in effect of a numeric property.
  size_t number(const char* property) const;

 private:
  explicit Client(Settings settings) : settings_(std::move(settings)) {}

  static void write_log(const rd_kafka_t* handle, int level, const char* facility, const char* text);
  static void note_delivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* client);
  static void note_error(rd_kafka_t* handle, int code, const char* reason, void* client);
  static void refresh_token(rd_kafka_t* handle, const char* unused, void* client);
  // A consumer has left its group by now, or has given up on that.
  static void destroy(rd_kafka_t* handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  }

  Settings settings_;
  mutable std::mutex mutex_;
  std::string last_failure_;
  Setbacks setbacks_;
  Handle<rd_kafka_t, destroy> handle_;
  Queue events_;
};

inline int timeout_ms(Duration timeout) { return static_cast<int>(to_milliseconds(timeout)); }

}  // namespace weir::clients::kafka
