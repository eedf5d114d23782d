#pragma once

#include <memory>
#include <span>
#include <stop_token>

#include "config/component.hpp"
#include "record/error_log.hpp"

namespace weir::tools::load {

/// Hears what became of events.
class Receipts {
 public:
  /// `outcome` is that of all of them.
  virtual void settle(std::span<const uint64_t> sequences, const Status& outcome) = 0;
  virtual void count_bytes(size_t bytes) = 0;
  virtual void count_retry(const Error& error) = 0;

 protected:
  ~Receipts() = default;
};

/// One thread's way to a twin. Every event that it is given is settled by the time `finish` returns.
class Line {
 public:
  /// `connections` is for a sink that can have many requests under way.
  static std::unique_ptr<Line> over(std::unique_ptr<Sink> sink, size_t batch_size, size_t connections,
                                    Receipts& receipts);
  virtual ~Line() = default;

  /// How many events it would take now.
  virtual size_t room() const = 0;
  virtual Status send(Batch batch, const std::stop_token& cancel) = 0;
  /// Gets on with what is under way. It may return before `until`.
  virtual Status wait(Instant until, const std::stop_token& cancel) = 0;
  virtual Status finish(const std::stop_token& cancel) = 0;
};

}  // namespace weir::tools::load
