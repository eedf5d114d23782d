#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "record/context.hpp"
#include "record/error_log.hpp"
#include "record/lookup.hpp"
#include "steps/cache_policy.hpp"

namespace weir::steps {

/// Reads a store by key for many batches at once. A key that is cached or already asked for is not asked for
/// again; the others are gathered into pages, which one thread for each connection fetches, and retries for
/// as long as the store is unavailable. Any thread may use it.
class LookupClient {
  struct Page;

 public:
  /// The answers to one request, in the order of its keys.
  class Answers {
   public:
    /// An error that no retry would mend, and that is not one key's alone.
    const Error* failure() const;
    /// Absent for a miss. The value lives as long as this object.
    const Result<Value>& operator[](size_t index) const;

   private:
    friend class LookupClient;
    std::vector<std::pair<const Page*, size_t>> places_;
    std::vector<std::shared_ptr<const Page>> pages_;
  };
  using Done = std::move_only_function<void(Answers)>;

  LookupClient(std::vector<std::unique_ptr<Lookup>> connections, size_t page_size, const CachePolicy& cache,
               const Context& context);
  /// Cancels what is outstanding, without calling its `Done`.
  ~LookupClient();

  /// Never blocks. `done` is called once, perhaps before this returns, on any thread.
  void request(std::span<const std::string_view> keys, Done done);

 private:
  struct Request {
    Answers answers;
    Done done;
    size_t pages_awaited = 0;
  };

  // The keys of one fetch, and then its answers. The cache keeps and drops whole pages, oldest first.
  struct Page : std::enable_shared_from_this<Page> {
    std::deque<std::string> keys;
    std::vector<Result<Value>> answers;
    std::shared_ptr<const Arena> memory;
    size_t bytes = 0;
    std::optional<Error> failure;
    std::optional<Instant> fetched;
    std::vector<std::shared_ptr<Request>> waiting;
    uint64_t last_request = 0;
  };

  struct Slot {
    Page* page;
    size_t index;
  };

  struct Key {
    std::string_view text;
    size_t hash = boost::hash<std::string_view>()(text);

    bool operator==(const Key& other) const { return same_bytes(text, other.text); }
    friend size_t hash_value(const Key& key) { return key.hash; }
  };

  Slot slot_for(std::string_view text, Instant now);
  bool is_usable(Slot slot, Instant now) const;
  void serve(Lookup& connection, const std::stop_token& stop);
  bool fetch(Lookup& connection, Page& page, Arena& arena, const std::stop_token& stop);
  void complete(std::shared_ptr<Page> page);
  void forget(const Page& page);
  void evict(Instant now);

  const std::vector<std::unique_ptr<Lookup>> connections_;
  const size_t page_size_;
  const CachePolicy cache_;
  const Clock& clock_;
  ErrorLog errors_;
  metrics::Counter& asked_;
  metrics::Counter& fetched_;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  boost::unordered_flat_map<Key, Slot> slots_;  // the keys of queued, fetching and cached pages
  std::deque<std::shared_ptr<Page>> queued_;
  std::deque<std::shared_ptr<Page>> cached_;
  size_t cached_bytes_ = 0;
  uint64_t requests_ = 0;

  std::vector<std::jthread> threads_;
};

}  // namespace weir::steps
