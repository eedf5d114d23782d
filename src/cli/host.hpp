#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/signals.hpp"
#include "pipeline/services.hpp"
#include "state/run_watcher.hpp"

namespace weir::cli {

/// Declares `--state`.
void declare_state(Arguments& arguments, std::string& location);

/// Declares `-L`.
void declare_library_paths(Arguments& arguments, std::vector<std::string>& folders);

/// Whether an argument that can be a pipeline's name or its file is the file.
bool names_a_file(const std::string& argument);
/// The name of the pipeline that such an argument means.
Result<std::string> pipeline_named(const std::string& argument);

/// The arguments of every command that runs users' pipelines.
struct HostArguments {
  std::string state;
  std::vector<std::string> library_paths;
  size_t threads = pipeline::usable_cores();
  std::string drain_timeout = "25s";
  bool json = false;

  void declare(Arguments& arguments);
  config::Scope scope() const { return {{.library_paths = library_paths}}; }
};

/// What a process needs in order to run pipelines. Make it before any thread starts.
struct Host {
  static Result<std::unique_ptr<Host>> make(const HostArguments& arguments);
  Host(std::unique_ptr<state::Store> opened, size_t threads, Duration timeout);

  /// Takes a lease in the store and starts to follow its test runs. Call `runs->begin()` when ready for them.
  void join(state::ProcessInfo info);

  Duration drain_timeout;
  Signals signals;
  std::unique_ptr<state::Store> store;
  metrics::Registry metrics;
  std::shared_ptr<pipeline::Taps> taps;  // before the lease, which wakes it
  std::unique_ptr<state::ProcessLease> lease;
  std::unique_ptr<state::RunWatcher> runs;
  pipeline::Workers workers;
  pipeline::Services services;
};

}  // namespace weir::cli
