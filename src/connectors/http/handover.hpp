#pragma once

#include "clients/http/server.hpp"

namespace weir::connectors {

/// Carries the process's listeners through a reload. While one exists, a listener that stops keeps its port
/// and its connections, and requests wait there for the next listener at that address. What none has taken
/// over by the end is closed.
class Handover {
 public:
  Handover();
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;
  ~Handover();

  static bool is_under_way();

  /// Takes over the server that was left at the address, or else binds a new one.
  static Result<std::unique_ptr<http::Server>> listen(http::ServerSettings settings);
  /// Closes `server`, unless a handover is under way. Either way it calls its service no more.
  static void leave(std::unique_ptr<http::Server> server);
};

}  // namespace weir::connectors
