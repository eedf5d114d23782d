#include "connectors/ingest/ingester.hpp"

#include <algorithm>
#include <ranges>

#include "connectors/twins/naming.hpp"

namespace weir::connectors {
namespace {

constexpr uint64_t large_file_bytes = uint64_t{1} << 20;

Status guarded(FunctionRef<Status()> work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return fatal("{}", error.what());
  }
}

// An inbox can lie under an output's folder, so the folder alone does not tell.
bool holds_an_id(std::string_view name) {
  constexpr size_t id_digits = 32;
  size_t run = 0;
  return std::ranges::any_of(name, [&](unsigned char c) {
    run = std::isxdigit(c) != 0 ? run + 1 : 0;
    return run == id_digits;
  });
}

Failure stopped() { return unavailable("the pipeline was stopped"); }

}  // namespace

Ingester::Ingester(const IngestOptions& options, const formats::FileFormatOptions& format,
                   const Context& context)
    : setting_{options, format, context} {}

Ingester::~Ingester() {
  stop_reading();
  setting_.give_up.request_stop();
}

void Ingester::start(Inlet& inlet, const std::stop_token& stop) {
  setting_.landings->seal();
  std::vector<std::string> folders = setting_.landings->folders();
  if (setting_.options.archive) folders.push_back(setting_.options.archive->address());
  for (const std::string& folder : folders) {
    if (!folder.ends_with('/')) continue;
    outputs_.push_back(folder);
    outputs_.push_back(fmt::format("{}{}/", folder.substr(0, folder.size() - 1), twin_suffix));
  }
  on_stop_.emplace(stop, [this] { stop_reading_.request_stop(); });
  for (size_t i = 0; i < setting_.options.files_at_once; ++i) {
    readers_.emplace_back([this, &inlet] { read_files(inlet); });
    // Twice as many, because they mostly wait for a disk or a bucket.
    for (int twice = 0; twice < 2; ++twice) finishers_.emplace_back([this] { finish_files(); });
  }
}

bool Ingester::is_output(std::string_view address) const {
  return address.ends_with(report_ending) || std::ranges::any_of(outputs_, [&](const std::string& folder) {
           return address.starts_with(folder) && holds_an_id(address.substr(folder.size()));
         });
}

void Ingester::submit(IncomingFile file) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_first] = busy_.try_emplace(file.origin());
  (is_first ? waiting_ : entry->second).push_back(std::move(file));
  readable_.notify_one();
}

bool Ingester::wait_for_fewer_than(size_t count) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, stop_reading_.get_token(), [&] { return waiting_.size() + reading_ < count; });
  return !stop_reading_.stop_requested();
}

void Ingester::stop_reading() {
  stop_reading_.request_stop();
  readers_.clear();
  std::deque<IncomingFile> dropped;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [origin, repeats] : busy_)
      dropped.append_range(std::exchange(repeats, {}) | std::views::as_rvalue);
    for (const IncomingFile& file : waiting_) busy_.erase(file.origin());
    dropped.append_range(std::exchange(waiting_, {}) | std::views::as_rvalue);
  }
  for (IncomingFile& file : dropped) file.done(stopped());
}

void Ingester::close(const std::stop_token& deadline) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, deadline, [&] { return busy_.empty(); });
  lock.unlock();
  setting_.give_up.request_stop();
  finishers_.clear();
}

void Ingester::read_files(Inlet& inlet) {
  pthread_setname_np(pthread_self(), "weir-ingest");
  const std::stop_token stop = stop_reading_.get_token();
  std::unique_lock lock(mutex_);
  // A file that is settled and not yet published still holds memory.
  const auto ready = [&] {
    return !waiting_.empty() && settled_.empty() &&
           reading_ + finishing_large_ < setting_.options.files_at_once;
  };
  while (readable_.wait(lock, stop, ready) && !stop.stop_requested()) {
    IncomingFile file = std::move(waiting_.front());
    waiting_.pop_front();
    ++reading_;
    if (ready()) readable_.notify_one();
    lock.unlock();
    read(std::move(file), inlet);
    lock.lock();
    --reading_;
    progress_.notify_all();
  }
}

void Ingester::read(IncomingFile file, Inlet& inlet) {
  const auto attempt = std::make_shared<Settled>(std::make_unique<Attempt>(setting_, std::move(file)));
  Ack ack = lifeline_.ack([this, attempt](const Outcome& outcome) {
    if (attempt->status && !outcome.settled) attempt->status = stopped();
    const std::scoped_lock lock(mutex_);
    settled_.push_back(std::move(*attempt));
    finishable_.notify_one();
  });
  attempt->status = guarded([&] { return attempt->attempt->read(inlet, ack, stop_reading_.get_token()); });
  ack.settle();
}

void Ingester::finish_files() {
  pthread_setname_np(pthread_self(), "weir-landing");
  const std::stop_token stop = setting_.give_up.get_token();
  std::unique_lock lock(mutex_);
  while (finishable_.wait(lock, stop, [&] { return !settled_.empty(); })) {
    Settled next = std::move(settled_.front());
    settled_.pop_front();
    const size_t large = next.attempt->file.object.size >= large_file_bytes ? 1 : 0;
    finishing_large_ += large;
    if (settled_.empty()) readable_.notify_one();
    lock.unlock();
    finish(std::move(next));
    lock.lock();
    finishing_large_ -= large;
    if (large > 0) readable_.notify_one();
  }
}

void Ingester::finish(Settled settled) {
  auto& [attempt, status] = settled;
  if (status) status = guarded([&] { return settled.attempt->finish(); });
  const std::string origin = attempt->origin;
  if (!status) {
    status = within(origin, status.error());
    if (status.error().kind != ErrorKind::unavailable || !stop_reading_.stop_requested())
      setting_.errors.report(status.error());
  }
  attempt->file.done(status);
  attempt.reset();

  const std::scoped_lock lock(mutex_);
  const auto entry = busy_.find(origin);
  if (entry->second.empty()) {
    busy_.erase(entry);
  } else {
    waiting_.push_back(std::move(entry->second.front()));
    entry->second.pop_front();
    readable_.notify_one();
  }
  if (busy_.empty()) progress_.notify_all();
}

}  // namespace weir::connectors
