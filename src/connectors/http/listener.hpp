#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "clients/http/server.hpp"
#include "connectors/http/results.hpp"
#include "formats/message_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

struct ListenerSettings {
  http::ServerSettings server;
  std::string name;  ///< The origin of its records.
  std::string path;
  Secret token;
  std::filesystem::path request_log;
  std::vector<std::string> kept_headers;  ///< In lower case.
  std::shared_ptr<const formats::MessageFormat> format;
  std::shared_ptr<Results> results;  ///< Null unless senders get the pipeline's results.
};

/// A source of the events that senders post. It answers each request once its events are delivered.
Result<std::unique_ptr<Source>> open_http_listener(ListenerSettings settings);

}  // namespace weir::connectors
