#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "clients/kafka/client.hpp"

namespace weir::clients::kafka {

/// A negative number stands for the cluster's default.
struct TopicShape {
  int partitions = -1;
  int replicas = -1;
};

/// Looks at topics and manages them. For one thread. A call gives up after ten seconds.
class Admin {
 public:
  static Result<Admin> open(Settings settings, std::stop_token cancel);

  /// Nothing if there is no such topic. Asking never creates one.
  Result<std::optional<TopicShape>> describe(const std::string& topic) const;
  /// Returns once the topic can be seen. One that exists already is no error.
  Status create(const std::string& topic, TopicShape shape, const Properties& configuration) const;
  /// How many offsets the topic holds.
  Result<uint64_t> count_records(const std::string& topic) const;
  Status delete_records(const std::string& topic) const;
  /// Those without members whose names have this ending.
  Status delete_groups(std::string_view ending) const;

 private:
  Admin(std::unique_ptr<Client> client, std::stop_token cancel);

  Result<Event> answer() const;

  std::unique_ptr<Client> client_;
  Queue answers_;
  std::stop_token cancel_;
};

}  // namespace weir::clients::kafka
