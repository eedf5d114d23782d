#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/options.hpp"

namespace weir::tools::load {

/// Events a second, or bytes a second.
struct Rate {
  double amount = 0;
  bool in_bytes = false;

  double events(double bytes_each) const { return in_bytes ? amount / bytes_each : amount; }
};

struct Stage {
  std::optional<Rate> rate;
  std::optional<Rate> ramp_to;
  Duration length{};

  void declare(config::Options& options);
};

/// When each event is due, counted from the start. It follows from the plan alone, whatever happens to the
/// events before it: that is the open model.
class Schedule {
 public:
  Schedule(std::span<const Stage> stages, double bytes_each);
  static Schedule constant(double rate, Duration length);
  /// All are due at the start.
  static Schedule at_once(uint64_t count);

  uint64_t count() const { return count_; }
  Duration length() const { return length_; }
  /// The first rate above zero.
  double first_rate() const;

  /// `index` is below `count()`.
  Duration time_of(uint64_t index) const;
  /// How many are due by this time.
  uint64_t due_by(Duration elapsed) const;

 private:
  // The rate changes evenly from its start to its end.
  struct Segment {
    double start_seconds;
    double seconds;
    double start_rate;
    double end_rate;
    double events_before;

    double acceleration() const { return (end_rate - start_rate) / seconds; }
    double events_after(double elapsed) const {
      return events_before + ((start_rate + (acceleration() * elapsed / 2)) * elapsed);
    }
  };

  Schedule() = default;

  std::vector<Segment> segments_;
  uint64_t count_ = 0;
  Duration length_{};
};

}  // namespace weir::tools::load

template <>
struct weir::config::OptionType<weir::tools::load::Rate> {
  static Shape shape() { return {"any"}; }
  static Status parse(const Node& node, Scope& scope, tools::load::Rate& target);
};
