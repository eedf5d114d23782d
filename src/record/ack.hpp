#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace weir {

/// A record that a component refused, named by where it came from.
struct Rejection {
  std::string origin;
  int64_t position = 0;
  std::string component;
  std::string code;  ///< Empty unless the component has codes for its verdicts.
  std::string reason;
};

struct Outcome {
  /// True if every record was delivered, filtered on purpose or dead-lettered. Otherwise the source must
  /// not move its position past any of them.
  bool settled = true;
  /// After a fan-in this can also name records of other batches.
  std::vector<Rejection> rejections;
};

/// The duty to tell a source what became of a batch. Fan-out shares it and fan-in merges it; the source
/// hears once, on whichever thread ends the last share. Destroying one unsettled is a failure, never a
/// success. It holds none of the batch's memory.
class Ack {
 public:
  using Listener = std::move_only_function<void(Outcome)>;

  /// One that nobody waits for.
  Ack() = default;
  /// `listener` must be quick and must not block.
  explicit Ack(Listener listener);
  Ack(Ack&& other) noexcept = default;
  Ack& operator=(Ack&& other) noexcept;
  ~Ack() { fail(); }

  /// Another duty to the same sources, who now wait for both.
  Ack share() const;
  /// Takes over `other`'s duty.
  void merge(Ack other);

  void report(const Rejection& rejection) const;
  void settle() { waiting_.clear(); }
  void fail() noexcept;

  bool awaited() const { return !waiting_.empty(); }

 private:
  struct Waiter;
  std::vector<std::shared_ptr<Waiter>> waiting_;
};

}  // namespace weir
