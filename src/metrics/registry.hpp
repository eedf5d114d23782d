#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "metrics/histogram.hpp"

// Look a metric up once and keep the reference; update it for each batch, never for each record.

namespace weir::metrics {

class Counter {
 public:
  void add(uint64_t amount = 1) { value_.fetch_add(amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

class Gauge {
 public:
  void set(int64_t value) { value_.store(value, std::memory_order_relaxed); }
  int64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<int64_t> value_ = 0;
};

using Labels = std::map<std::string, std::string, std::less<>>;

/// A metric's Prometheus name and its description, both literals.
struct Name {
  std::string_view name;
  std::string_view help;
};

struct Sample {
  std::string name;
  std::string help;
  Labels labels;
  std::variant<uint64_t, int64_t, Distribution> value;  ///< A counter's, a gauge's or a histogram's.
};

/// Every metric at one moment, sorted by name and labels.
using Snapshot = std::vector<Sample>;

/// Adds `other` to `into`, as for several processes that run the same pipeline.
void merge(Snapshot& into, const Snapshot& other);

/// The sum of the counters of this name that have all of `labels`.
uint64_t total(const Snapshot& snapshot, std::string_view name, const Labels& labels);

/// All of a process's metrics. They live as long as it does, unless they are forgotten.
class Registry {
 public:
  Snapshot snapshot() const;

  /// Destroys the metrics that have all of `labels`. Nothing may still refer to them.
  void forget(const Labels& labels);

 private:
  friend class Scope;

  struct Entry {
    std::string_view help;
    std::variant<Counter, Gauge, Histogram> metric;
  };

  template <class Metric>
  Metric& find_or_add(Name name, const Labels& labels);

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, Labels>, Entry> entries_;
};

/// A registry and some labels. Asking twice for one name gives the same metric.
class Scope {
 public:
  explicit Scope(Registry& registry) : registry_(&registry) {}

  Scope with(std::string label, std::string value) const;

  Counter& counter(Name name) const;
  Gauge& gauge(Name name) const;
  Histogram& histogram(Name name) const;

 private:
  Registry* registry_;
  Labels labels_;
};

}  // namespace weir::metrics
