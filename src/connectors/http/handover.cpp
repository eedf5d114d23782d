#include "connectors/http/handover.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace weir::connectors {
namespace {

// One for the process, as its ports are.
struct Shelf {
  std::mutex mutex;
  bool open = false;
  std::vector<std::unique_ptr<http::Server>> servers;
};

Shelf& shelf() {
  static Shelf only;
  return only;
}

}  // namespace

Handover::Handover() {
  const std::scoped_lock lock(shelf().mutex);
  shelf().open = true;
}

Handover::~Handover() {
  const std::scoped_lock lock(shelf().mutex);
  shelf().open = false;
  shelf().servers.clear();
}

bool Handover::is_under_way() {
  const std::scoped_lock lock(shelf().mutex);
  return shelf().open;
}

Result<std::unique_ptr<http::Server>> Handover::listen(http::ServerSettings settings) {
  const std::scoped_lock lock(shelf().mutex);
  auto& servers = shelf().servers;
  if (const auto left = std::ranges::find(servers, settings.address, &http::Server::address);
      left != servers.end()) {
    std::unique_ptr<http::Server> server = std::move(*left);
    servers.erase(left);
    server->reconfigure(std::move(settings));
    return server;
  }
  // One on another interface may be in the way.
  std::erase_if(servers, [&](const auto& server) { return server->address().port == settings.address.port; });
  return http::Server::listen(std::move(settings));
}

void Handover::leave(std::unique_ptr<http::Server> server) {
  const std::scoped_lock lock(shelf().mutex);
  if (!shelf().open) return;
  server->pause();
  shelf().servers.push_back(std::move(server));
}

}  // namespace weir::connectors
