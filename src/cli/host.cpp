#include "cli/host.hpp"

#include "pipeline/definition.hpp"
#include "pipeline/store_services.hpp"
#include "pipeline/taps.hpp"

namespace weir::cli {

void declare_state(Arguments& arguments, std::string& location) {
  arguments.add("--state LOCATION", location,
                "The state store: a SQLite file or a postgres:// URL. The default is $WEIR_STATE, or else "
                "$XDG_STATE_HOME/weir/state.db.");
}

void declare_library_paths(Arguments& arguments, std::vector<std::string>& folders) {
  arguments.add("-L,--library-path FOLDER", folders, "Also look for jq modules here.");
}

bool names_a_file(const std::string& argument) {
  std::error_code ignored;
  return argument.ends_with(".yaml") || argument.ends_with(".yml") ||
         std::filesystem::is_regular_file(argument, ignored);
}

Result<std::string> pipeline_named(const std::string& argument) {
  if (!names_a_file(argument)) return argument;
  return WEIR_TRY(pipeline::load_definition(argument)).name;
}

void HostArguments::declare(Arguments& arguments) {
  declare_state(arguments, state);
  declare_library_paths(arguments, library_paths);
  arguments.add("--threads N", threads, "Worker threads. The default is one for each core.");
  arguments.add("--drain-timeout DURATION", drain_timeout,
                "How long records in flight may take after TERM or INT. The default is 25s.");
  arguments.add("--json", json, "Print the summary as JSON.");
}

Result<std::unique_ptr<Host>> Host::make(const HostArguments& arguments) {
  constexpr size_t most_threads = 1024;
  if (arguments.threads == 0 || arguments.threads > most_threads) {
    return config_error("--threads must be from 1 to {}", most_threads);
  }
  const Result<Duration> timeout = parse_duration(arguments.drain_timeout);
  if (!timeout) return within("--drain-timeout", timeout.error());
  return std::make_unique<Host>(WEIR_TRY(state::Store::open(arguments.state)), arguments.threads, *timeout);
}

void Host::join(state::ProcessInfo info) {
  lease = std::make_unique<state::ProcessLease>(*store, std::move(info), metrics);
  runs = std::make_unique<state::RunWatcher>(*store, *lease);
  services.runs = runs.get();
  taps = std::make_shared<pipeline::Taps>(*store, services.production);
  lease->subscribe([this] { taps->wake(); });
  services.taps = taps.get();
}

Host::Host(std::unique_ptr<state::Store> opened, size_t threads, Duration timeout)
    : drain_timeout(timeout),
      store(std::move(opened)),
      workers(threads),
      services(pipeline::services_on(*store, workers, metrics)) {}

}  // namespace weir::cli
