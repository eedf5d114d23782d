#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/load/sender.hpp"

namespace weir::tools::load {

/// The order to stop a test, from a signal, the kill switch or a guard. The first reason stands.
class Halt {
 public:
  void request(std::string reason);
  std::stop_token token() const { return source_.get_token(); }
  /// Fails with the reason, once there is one.
  Status check() const;

 private:
  mutable std::mutex mutex_;
  std::string reason_;
  std::stop_source source_;
};

/// A plan's senders and watchers, open on the twins of one run.
struct Rig {
  const Plan& plan;
  const pipeline::Services& services;
  Lane lane;
  Halt& halt;
  std::span<const Events> events;  ///< For each of `plan.traffic()`, like the senders.

  pipeline::Contexts contexts{services, plan.name, lane, Publishing::as_it_goes};
  std::vector<std::unique_ptr<Watcher>> watchers;
  std::vector<std::unique_ptr<Sender>> senders;

  /// Returns once every watcher's position is fixed.
  Status open();

  /// Sends a flight that has no pace, and fails unless all of it is taken. `what` is for that message.
  Status send_all(Sender& sender, const Flight& flight, std::string_view what) const;

  Status fill(const Seed& seed, const Events& records, Share share);
};

/// How one pass of the load went. After a failure the tallies hold what had happened until then.
struct Trial {
  Tallies tallies;
  Status finished;
};

/// Is shown the tallies so far, and the time since the start, several times a second.
using Progress = std::function<void(const Tallies&, Duration)>;

/// Sends a flight for each sender, and waits until every output has come, or none has for the plan's timeout.
Trial fly(Rig& rig, std::span<const Flight> flights, const Progress& progress);

}  // namespace weir::tools::load
