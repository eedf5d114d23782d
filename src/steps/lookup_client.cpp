#include "steps/lookup_client.hpp"

#include "base/backoff.hpp"
#include "record/keep.hpp"

namespace weir::steps {
namespace {

constexpr metrics::Name asked_metric{"weir_lookup_keys_total", "Keys that records asked a lookup step for."};
constexpr metrics::Name fetched_metric{"weir_lookup_fetched_total",
                                       "Keys that a lookup step read from its store."};

// Small pages share an arena up to this size, since each arena takes a block of its own.
constexpr size_t shared_arena_bytes = size_t{128} << 10;

// In a form that many threads can read at once, and within the limits of a record.
Result<Value> sealed(Value answer, Arena& arena) {
  try {
    return Keeper(arena, arena).keep(answer);
  } catch (const LimitExceeded& limit) {
    return bad_record("the lookup {}", limit.what());
  }
}

}  // namespace

const Error* LookupClient::Answers::failure() const {
  for (const auto& page : pages_) {
    if (page->failure) return &*page->failure;
  }
  return nullptr;
}

const Result<Value>& LookupClient::Answers::operator[](size_t index) const {
  return places_[index].first->answers[places_[index].second];
}

LookupClient::LookupClient(std::vector<std::unique_ptr<Lookup>> connections, size_t page_size,
                           const CachePolicy& cache, const Context& context)
    : connections_(std::move(connections)),
      page_size_(page_size),
      cache_(cache),
      clock_(context.clock),
      errors_(context),
      asked_(context.metrics.counter(asked_metric)),
      fetched_(context.metrics.counter(fetched_metric)) {
  for (const auto& connection : connections_) {
    threads_.emplace_back([this, &connection](const std::stop_token& stop) { serve(*connection, stop); });
  }
}

LookupClient::~LookupClient() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
  // A waiting request and its pages own each other.
  for (const auto& page : queued_) page->waiting.clear();
}

void LookupClient::request(std::span<const std::string_view> keys, Done done) {
  asked_.add(keys.size());
  const auto request = std::make_shared<Request>(Answers(), std::move(done));
  request->answers.places_.reserve(keys.size());
  const Instant now = clock_.now();

  std::unique_lock lock(mutex_);
  const uint64_t number = ++requests_;
  for (const std::string_view key : keys) {
    const auto [page, index] = slot_for(key, now);
    request->answers.places_.emplace_back(page, index);
    if (std::exchange(page->last_request, number) == number) continue;
    request->answers.pages_.push_back(page->shared_from_this());
    if (page->fetched) continue;
    page->waiting.push_back(request);
    ++request->pages_awaited;
  }
  const bool waits = request->pages_awaited > 0;
  lock.unlock();
  waits ? has_work_.notify_all() : request->done(std::move(request->answers));
}

LookupClient::Slot LookupClient::slot_for(std::string_view text, Instant now) {
  const Key key{text};
  if (const auto known = slots_.find(key); known != slots_.end()) {
    if (is_usable(known->second, now)) return known->second;
    slots_.erase(known);
  }
  if (queued_.empty() || queued_.back()->keys.size() == page_size_)
    queued_.push_back(std::make_shared<Page>());
  Page& page = *queued_.back();
  const Slot slot{&page, page.keys.size()};
  slots_.emplace(Key{page.keys.emplace_back(text), key.hash}, slot);
  return slot;
}

bool LookupClient::is_usable(Slot slot, Instant now) const {
  if (!slot.page->fetched) return true;
  const Result<Value>& answer = slot.page->answers[slot.index];
  return answer && now - *slot.page->fetched < (answer->present() ? cache_.lifetime : cache_.miss_lifetime);
}

void LookupClient::serve(Lookup& connection, const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "weir-lookup");
  std::shared_ptr<Arena> arena;
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!has_work_.wait(lock, stop, [&] { return !queued_.empty(); })) return;
    std::shared_ptr<Page> page = std::move(queued_.front());
    queued_.pop_front();
    // Without a cache, a fetch that has begun may be older than the next record.
    if (!cache_.enabled) queued_.empty() ? slots_.clear() : forget(*page);
    lock.unlock();

    if (!arena || arena->size() > shared_arena_bytes) arena = std::make_shared<Arena>();
    page->memory = arena;
    if (!fetch(connection, *page, *arena, stop)) {
      lock.lock();
      queued_.push_front(std::move(page));
      return;
    }
    complete(std::move(page));
  }
}

// False if it was cancelled.
bool LookupClient::fetch(Lookup& connection, Page& page, Arena& arena, const std::stop_token& stop) {
  const std::vector<std::string_view> keys(page.keys.begin(), page.keys.end());
  const Arena::Mark mark = arena.mark();
  const size_t bytes_before = arena.size();
  for (Backoff backoff;;) {
    page.answers.assign(keys.size(), Value());
    Status status;
    try {
      status = connection.fetch(keys, page.answers, arena, stop);
    } catch (const std::exception& error) {
      status = fatal("{}", error.what());
    }
    if (stop.stop_requested()) return false;
    if (status) break;
    if (status.error().kind != ErrorKind::unavailable) {
      page.answers.assign(keys.size(), Failure(status.error()));
      if (status.error().kind != ErrorKind::bad_record) page.failure = status.error();
      break;
    }
    errors_.report(status.error());
    arena.rewind(mark);
    if (!sleep_for(backoff.next(), stop)) return false;
  }
  fetched_.add(keys.size());

  constexpr size_t page_overhead = 1024;
  constexpr size_t key_overhead = sizeof(std::string) + sizeof(Result<Value>) + (2 * sizeof(*slots_.begin()));
  page.bytes = page_overhead;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (page.answers[i]) page.answers[i] = sealed(*page.answers[i], arena);
    page.bytes += key_overhead + keys[i].size();
  }
  page.bytes += arena.size() - bytes_before;
  return true;
}

void LookupClient::complete(std::shared_ptr<Page> page) {
  std::vector<std::shared_ptr<Request>> answered;
  {
    const std::scoped_lock lock(mutex_);
    const Instant now = clock_.now();
    page->fetched = now;
    for (auto& request : std::exchange(page->waiting, {})) {
      if (--request->pages_awaited == 0) answered.push_back(std::move(request));
    }
    if (cache_.enabled) {
      cached_bytes_ += page->bytes;
      cached_.push_back(std::move(page));
      evict(now);
    }
  }
  for (const auto& request : answered) request->done(std::move(request->answers));
}

void LookupClient::forget(const Page& page) {
  for (const std::string& key : page.keys) {
    if (const auto slot = slots_.find({key}); slot != slots_.end() && slot->second.page == &page)
      slots_.erase(slot);
  }
}

void LookupClient::evict(Instant now) {
  const Duration longest = std::max(cache_.lifetime, cache_.miss_lifetime);
  while (!cached_.empty() &&
         (cached_bytes_ > cache_.size.bytes || now - *cached_.front()->fetched >= longest)) {
    forget(*cached_.front());
    cached_bytes_ -= cached_.front()->bytes;
    cached_.pop_front();
  }
}

}  // namespace weir::steps
