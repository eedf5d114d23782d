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
  inlet_ = &inlet;
  // Twice as many as are read, because they mostly wait for a disk or a bucket.
  while (finishers_.size() < 2 * setting_.options.files_at_once)
    finishers_.emplace_back([this] { finish_files(); });
  const std::scoped_lock lock(mutex_);
  add_reader();
}

bool Ingester::is_output(std::string_view address) const {
  return address.ends_with(report_ending) || std::ranges::any_of(outputs_, [&](const std::string& folder) {
           return address.starts_with(folder) && holds_an_id(address.substr(folder.size()));
         });
}

void Ingester::submit(IncomingFile file) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_first] = busy_.try_emplace(file.origin());
  is_first ? turns_.add(std::move(file)) : entry->second.push_back(std::move(file));
  readable_.notify_one();
}

bool Ingester::wait_for_fewer_than(size_t count) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, stop_reading_.get_token(), [&] { return turns_.waiting() + reading_ < count; });
  return !stop_reading_.stop_requested();
}

bool Ingester::wait_for_demand() {
  constexpr size_t most_waiting = 1000;
  const std::stop_token stop = stop_reading_.get_token();
  const auto has_few = [&] { return turns_.waiting() + reading_ < setting_.options.files_at_once; };
  std::unique_lock lock(mutex_);
  while (!progress_.wait_for(lock, stop, std::chrono::milliseconds(500), has_few) && !stop.stop_requested()) {
    if (turns_.waiting() < most_waiting && turns_.has_room_for(0, setting_.context.clock.now())) break;
  }
  return !stop.stop_requested();
}

void Ingester::stop_reading() {
  stop_reading_.request_stop();
  std::unique_lock lock(mutex_);
  std::vector<std::jthread> readers = std::exchange(readers_, {});
  lock.unlock();
  readers.clear();

  lock.lock();
  std::vector<IncomingFile> dropped = turns_.take_all();
  const size_t unstarted = dropped.size();
  for (auto& [origin, repeats] : busy_)
    dropped.append_range(std::exchange(repeats, {}) | std::views::as_rvalue);
  for (const IncomingFile& file : std::span(dropped).first(unstarted)) busy_.erase(file.origin());
  lock.unlock();
  for (IncomingFile& file : dropped) file.done(stopped());
}

void Ingester::close(const std::stop_token& deadline) {
  std::unique_lock lock(mutex_);
  progress_.wait(lock, deadline, [&] { return busy_.empty(); });
  lock.unlock();
  setting_.give_up.request_stop();
  finishers_.clear();
}

// One reader is always spare, and watches for a turn that comes with time.
void Ingester::add_reader() {
  if (readers_.size() == reading_ && reading_ < turns_.most_busy() && !stop_reading_.stop_requested())
    readers_.emplace_back([this] { read_files(); });
}

// Nothing once reading has been stopped.
std::optional<IncomingFile> Ingester::next_file(std::unique_lock<std::mutex>& lock) {
  const std::stop_token stop = stop_reading_.get_token();
  std::optional<IncomingFile> file;
  const auto has_turn = [&] {
    if (settled_.empty() && !stop.stop_requested()) file = turns_.take(setting_.context.clock.now());
    return file.has_value();
  };
  while (!file && !stop.stop_requested())
    readable_.wait_for(lock, stop, std::chrono::milliseconds(250), has_turn);
  return file;
}

void Ingester::read_files() {
  pthread_setname_np(pthread_self(), "weir-ingest");
  std::unique_lock lock(mutex_);
  while (std::optional<IncomingFile> file = next_file(lock)) {
    const auto turn = turns_.begin(file->object.size, setting_.context.clock.now());
    ++reading_;
    add_reader();
    if (turns_.waiting() > 0) readable_.notify_one();
    lock.unlock();
    read(std::move(*file));
    lock.lock();
    turns_.end(turn);
    --reading_;
    progress_.notify_all();
  }
}

void Ingester::read(IncomingFile file) {
  const auto attempt = std::make_shared<Settled>(std::make_unique<Attempt>(setting_, std::move(file)));
  Ack ack = lifeline_.ack([this, attempt](const Outcome& outcome) {
    if (attempt->status && !outcome.settled) attempt->status = stopped();
    const std::scoped_lock lock(mutex_);
    settled_.push_back(std::move(*attempt));
    finishable_.notify_one();
  });
  attempt->status = guarded([&] { return attempt->attempt->read(*inlet_, ack, stop_reading_.get_token()); });
  ack.settle();
}

void Ingester::finish_files() {
  pthread_setname_np(pthread_self(), "weir-landing");
  const std::stop_token stop = setting_.give_up.get_token();
  std::unique_lock lock(mutex_);
  while (finishable_.wait(lock, stop, [&] { return !settled_.empty(); })) {
    Settled next = std::move(settled_.front());
    settled_.pop_front();
    // A large file that is settled and not yet published still holds memory.
    const uint64_t bytes = next.attempt->file.object.size;
    const auto turn = bytes < large_file_bytes
                          ? std::nullopt
                          : std::optional(turns_.begin(bytes, setting_.context.clock.now()));
    if (settled_.empty()) readable_.notify_one();
    lock.unlock();
    finish(std::move(next));
    lock.lock();
    if (!turn) continue;
    turns_.end(*turn);
    readable_.notify_one();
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
    turns_.add(std::move(entry->second.front()));
    entry->second.pop_front();
    readable_.notify_one();
  }
  if (busy_.empty()) progress_.notify_all();
}

}  // namespace weir::connectors
