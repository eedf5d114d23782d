#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "tools/diagnose/catalog.hpp"

namespace weir::tools::diagnose {

enum class Measure : uint8_t {
  total,    ///< A call's duration.
  own,      ///< The part of it that none of its children account for.
  transit,  ///< What its client waited beyond that duration.
};

struct Usual {
  uint32_t median_us = 0;
  uint32_t limit_us = 0;  ///< Above this it is slow.
  uint32_t samples = 0;
  uint32_t left_out = 0;  ///< Slow calls near the window, which are not among the samples.
};

/// How long each operation usually takes.
class Timings {
 public:
  Timings(const Settings& settings, const Catalog& catalog);

  /// Nothing until enough has been learned.
  std::optional<Usual> usual(Measure measure, SiteId site);

  /// Whether the last call here that was to be learned was slow.
  bool was_just_slow(Measure measure, SiteId site);

  /// Without a window, a run of slow calls is not learned, or a fault would soon be usual. Lone ones are.
  /// Near a window, calls are not learned if they are slow beside those that are further from it.
  void learn(Measure measure, SiteId site, uint32_t us, bool near_window);

 private:
  // Four buckets to each doubling.
  class Histogram {
   public:
    void add(uint32_t us);
    uint32_t count() const { return count_; }
    /// The top of the bucket that holds it.
    uint32_t quantile(double share) const;

   private:
    std::array<uint16_t, 128> buckets_{};
    uint32_t count_ = 0;
  };

  struct OnHost {
    Histogram histogram;
    uint32_t doubtful_us = 0;  // a slow call that is learned if no other follows soon
    uint32_t calls_to_wait = 0;
  };

  struct Operation {
    Histogram pooled;
    std::map<SiteId, OnHost> hosts;
    Usual usual;
    uint32_t far_from_window = 0;  // of the calls learned
    uint32_t left_out = 0;
    uint32_t learned_since = 0;  // since `usual` was worked out
  };

  Operation& operation(Measure measure, SiteId site);
  Usual usual_of(const Histogram& histogram) const;
  void refresh(Operation& operation) const;

  const Catalog& catalog_;
  const bool trusts_all_;
  const uint32_t least_samples_;
  const uint32_t min_delay_us_;
  std::array<std::vector<std::unique_ptr<Operation>>, 3> operations_;
  Histogram any_transit_;
};

}  // namespace weir::tools::diagnose
