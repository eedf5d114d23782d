#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "record/ack.hpp"

namespace weir::steps {

/// Where each of a list of records came from, kept after their batch has gone.
class Places {
 public:
  void add(std::string_view origin, int64_t position) {
    if (origins_.empty() || origins_.back().name != origin) origins_.push_back({size(), std::string(origin)});
    positions_.push_back(position);
  }

  size_t size() const { return positions_.size(); }
  int64_t position(size_t index) const { return positions_[index]; }
  const std::string& origin(size_t index) const {
    return std::prev(std::ranges::upper_bound(origins_, index, {}, &Run::first))->name;
  }

  /// The records that `rejections` name, by their index.
  std::map<size_t, const Rejection*> rejected(std::span<const Rejection> rejections) const;

  /// `rejection`, as said of the record at `index`.
  Rejection restate(Rejection rejection, size_t index) const;

 private:
  struct Run {
    size_t first;
    std::string name;
  };

  std::vector<int64_t> positions_;
  std::vector<Run> origins_;
};

}  // namespace weir::steps
