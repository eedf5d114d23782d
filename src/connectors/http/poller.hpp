#pragma once

#include <memory>
#include <optional>

#include "clients/http/client.hpp"
#include "config/url.hpp"
#include "formats/message_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

struct PollerSettings {
  config::Url url;
  http::ClientSettings client;
  std::optional<Duration> period;  ///< Without one, it fetches once and ends.
  std::shared_ptr<const formats::MessageFormat> format;
};

/// A source of the events that a GET of one address returns.
std::unique_ptr<Source> open_http_poller(PollerSettings settings);

}  // namespace weir::connectors
