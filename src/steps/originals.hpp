#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "record/batch.hpp"
#include "steps/places.hpp"
#include "steps/seen_keys.hpp"

namespace weir::steps {

/// The first record of each key, and what has become of it. While an original is on its way, its duplicates
/// wait and are then told the same outcome. One that fails or is rejected is forgotten.
///
/// The step calls it from one thread at a time, and outcomes arrive on any, also after the step has gone.
class Originals : public std::enable_shared_from_this<Originals> {
 public:
  struct Settings {
    int64_t within_ms;
    size_t max_keys;
    /// A finite run commits nothing unless all is delivered, so its duplicates have nothing to wait for.
    bool duplicates_wait;
  };

  /// A row's key and time. A row without a key is neither an original nor a duplicate.
  struct Mark {
    std::optional<Digest> key;
    int64_t time_ms = 0;
  };

  explicit Originals(const Settings& settings) : settings_(settings) {}

  /// Takes the duplicates out of `batch`, which has a mark for each row. Returns how many keys had to be
  /// forgotten before their time, to make room.
  size_t sift(Batch& batch, std::span<const Mark> marks);

  /// Forgets the keys whose time is up.
  void expire(int64_t now_ms);

  /// Forgets the originals from `origin` that are not yet delivered.
  void revoke(std::string_view origin);

 private:
  // The duplicates of one batch whose originals are on their way.
  struct Followers {
    Ack ack;
    Places places;
    std::vector<uint64_t> originals;
    size_t flights = 0;  // that they still wait for
    bool failed = false;
  };

  // The originals of one batch, numbered from `first`.
  struct Flight {
    uint64_t first = 0;
    Places places;
    std::vector<std::shared_ptr<Followers>> followers;
    bool landed = false;

    uint64_t end() const { return first + places.size(); }
  };

  void follow(uint64_t original, const Record& duplicate, const std::shared_ptr<Followers>& followers);
  void land(Flight& flight, const Outcome& outcome);
  void forget_rejected(const Flight& flight, std::span<const Rejection> rejections);

  const Settings settings_;
  std::mutex mutex_;
  SeenKeys keys_;
  std::deque<std::shared_ptr<Flight>> flights_;  // by `first`; each is also owned by its acknowledgement
};

}  // namespace weir::steps
