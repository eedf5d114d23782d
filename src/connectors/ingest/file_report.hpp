#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>

#include "record/ack.hpp"

namespace weir::connectors {

/// What became of the rows of one file. Any thread may add to it.
class FileReport {
 public:
  struct Heading {
    std::string file;
    std::string version;
    std::string id;  ///< In the names of what was made of the file.
    uint64_t bytes = 0;
    int64_t started_ms = 0;
  };

  /// One batch, once it has been decoded.
  struct Rows {
    uint64_t count = 0;
    int64_t first = INT64_MAX;
    int64_t last = 0;
    std::string position_name;
  };

  explicit FileReport(Heading heading) : heading_(std::move(heading)) {}

  /// Rejections of other files' rows, and of other batches', are passed over.
  void add(const Rows& rows, std::span<const Rejection> rejections);
  /// The file could not be read to its end.
  void add_unreadable(std::string_view reason);

  std::string json(int64_t finished_ms) const;

 private:
  struct Finding {
    uint64_t rows = 0;
    std::set<int64_t> examples;  // the first few
    std::string explanation;     // of the very first
  };

  void add_row(std::string_view code, std::string_view reason, int64_t position);

  const Heading heading_;
  mutable std::mutex mutex_;
  uint64_t rows_ = 0;
  uint64_t invalid_ = 0;
  std::string position_name_ = "row";
  std::map<std::string, Finding, std::less<>> findings_;
};

}  // namespace weir::connectors
