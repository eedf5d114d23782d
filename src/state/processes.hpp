#pragma once

#include <string>
#include <vector>

#include "metrics/registry.hpp"
#include "state/store.hpp"

// The processes that share a store. Times are the database's, so the machines' clocks need not agree.

namespace weir::state {

struct ProcessInfo {
  std::string command;  ///< "run".
  std::vector<std::string> pipelines;
  std::string outlines = "[]";  ///< JSON: what each pipeline is made of.
};

struct Process {
  std::string id;
  std::string host;
  int64_t pid = 0;
  ProcessInfo info;
  metrics::Snapshot metrics;
  bool ended = false;      ///< When read, also if its lease has run out.
  int64_t renewed_ms = 0;  ///< When read: the time of `metrics`.
};

/// SQL for the database's time, in epoch milliseconds.
std::string_view now_ms(const sql::Connection& connection);

/// Registers the process, or renews its lease.
Status save_process(sql::Connection& connection, const Process& process);

/// Forgets processes that were last heard of an hour ago.
Status prune_processes(sql::Connection& connection);

/// Those that have not ended and whose lease has not run out, oldest first.
Result<std::vector<Process>> live_processes(Store& store);

/// The last hundred that ran pipelines and are no longer live, newest first.
Result<std::vector<Process>> ended_processes(Store& store);

}  // namespace weir::state
