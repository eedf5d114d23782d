#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/local_shared_ptr.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "record/batch.hpp"

namespace weir::steps {

/// A share of one batch's acknowledgement, for its rows of one origin that are in windows.
struct Hold {
  Ack ack;
  std::string origin;
  std::string position_name;
  size_t members = 0;        ///< How many are still in open windows.
  uint64_t last_output = 0;  ///< The last `WindowOutput` batch that took a share,
  size_t share_index = 0;    ///< and that share's place there.
};

/// Its count is not atomic: a keyed step is on one thread at a time, and there is a copy for each record.
using HoldPointer = boost::local_shared_ptr<Hold>;

/// The records gathered for one key, as the text of a JSON array, so that it pins no batch.
class OpenWindow {
 public:
  struct Member {
    HoldPointer hold;
    int64_t position;
    size_t end;  ///< Of its JSON in the text.
  };

  /// Keeps the headers and variables of `first`, the envelope of its first record.
  OpenWindow(std::string_view identity, size_t key_bytes, const Envelope& first);

  void add(std::string_view json, const HoldPointer& hold, int64_t position);
  /// In a test lane, after each `add`: keeps that record's stamps.
  void add_stamps(const Envelope& envelope);
  /// Takes out the records of `origin`, and fails their acknowledgements.
  void drop(std::string_view origin);

  /// The key's JSON, and after it whatever else tells this window from others.
  std::string_view identity() const { return {identity_.data(), identity_.size()}; }
  std::string_view key_json() const { return identity().substr(0, key_bytes_); }
  std::span<const Member> members() const { return {members_.data(), members_.size()}; }
  /// Each record's JSON, with a comma after it.
  std::string_view text() const { return text_; }
  /// The memory that it holds.
  size_t bytes() const { return fixed_bytes_ + text_.capacity() + (members_.capacity() * sizeof(Member)); }

  /// The kept headers and variables, in `arena`. Of the stamps it has every number, and the earliest time.
  Envelope envelope(Arena& arena) const;

  Instant opened;
  int64_t start_ms = 0;

 private:
  struct Stamps {
    std::optional<double> time_ms;
    std::string time;
    std::string sequence;
  };

  std::span<const Header> with_merged_stamps(std::span<const Header> headers, Arena& arena) const;

  // Inline, because many windows have a short key and one record.
  boost::container::small_vector<char, 32> identity_;
  size_t key_bytes_;
  std::string text_;
  boost::container::small_vector<Member, 1> members_;
  std::vector<Stamps> stamps_;  // for each member, or empty
  std::vector<std::pair<std::string, std::optional<std::string>>> headers_;
  std::string variables_json_;
  size_t fixed_bytes_;
};

}  // namespace weir::steps
