#pragma once

#include <span>

#include "tools/load/findings.hpp"

namespace weir::tools::load {

/// Shows a test as it goes, on standard error: a table that is redrawn on a terminal, and otherwise a few log
/// lines now and then. Rates and latencies are those since the last showing.
class LiveView {
 public:
  LiveView(std::span<const Point> points, Duration length);
  LiveView(const LiveView&) = delete;
  LiveView& operator=(const LiveView&) = delete;
  ~LiveView() { erase(); }

  void update(const Tallies& tallies, Duration elapsed);

 private:
  std::string line_for(size_t point, const Tally& tally, Duration interval) const;
  void erase();

  const std::span<const Point> points_;
  const Duration length_;
  const bool on_terminal_;
  Tallies shown_;
  Duration shown_at_{};
  bool drawn_ = false;
};

}  // namespace weir::tools::load
