#pragma once

#include <condition_variable>
#include <deque>
#include <thread>

#include "connectors/ingest/attempt.hpp"
#include "connectors/ingest/lifeline.hpp"
#include "connectors/ingest/turns.hpp"

namespace weir::connectors {

/// Ingests the files that a source finds, several at once. Some threads read files and never wait for their
/// acknowledgement; others publish those that are settled. Any thread may call it.
class Ingester {
 public:
  Ingester(const IngestOptions& options, const formats::FileFormatOptions& format, const Context& context);
  ~Ingester();

  /// Starts the threads. `inlet` is used until `stop_reading`.
  void start(Inlet& inlet, const std::stop_token& stop);
  void submit(IncomingFile file);

  /// Waits until fewer than `count` files are waiting for a reader, or being read. False if stopped.
  bool wait_for_fewer_than(size_t count);
  /// Waits until more files are worth fetching: at once if few are waiting, and after a pause, which lets
  /// other instances take them first, if only a small one could start. False if stopped.
  bool wait_for_demand();
  /// Breaks off the files that are being read, and fails those that are waiting.
  void stop_reading();
  /// After that: finishes the files that were read whole.
  void close(const std::stop_token& deadline);

  /// Whether the pipeline itself writes to this address, and so must not ingest it.
  bool is_output(std::string_view address) const;

 private:
  struct Settled {
    std::unique_ptr<Attempt> attempt;
    Status status;
  };

  void add_reader();
  std::optional<IncomingFile> next_file(std::unique_lock<std::mutex>& lock);
  void read_files();
  void read(IncomingFile file);
  void finish_files();
  void finish(Settled settled);

  IngestSetting setting_;
  Inlet* inlet_ = nullptr;
  std::vector<std::string> outputs_;
  std::stop_source stop_reading_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;

  std::mutex mutex_;
  std::condition_variable_any readable_;
  std::condition_variable_any finishable_;
  std::condition_variable_any progress_;
  Turns turns_{setting_.options.files_at_once};
  std::map<std::string, std::deque<IncomingFile>> busy_;  // by origin, with the repeats that wait their turn
  std::deque<Settled> settled_;
  size_t reading_ = 0;

  std::vector<std::jthread> readers_;
  std::vector<std::jthread> finishers_;
  Lifeline lifeline_;
};

}  // namespace weir::connectors
