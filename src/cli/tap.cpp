#include <algorithm>

#include "base/log.hpp"
#include "cli/host.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "state/taps.hpp"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;

class TapCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PIPELINE", tap_.pipeline,
                  "A running pipeline's name or file. It can be left out if only one is running.");
    arguments.add("STEP", tap_.component,
                  "Show what leaves this step, or `source`. The default is the last step.");
    arguments.add("--rate N", rate_, "The most records a second, from each process. The default is 10.");
    arguments.add("-n,--count N", count_, "Stop after this many records.");
    arguments.add("--for DURATION", duration_, "Stop after this long.");
    arguments.add("--run RUN", tap_.run, "Tap this test run's lane instead of production.");
    arguments.add("--envelope", envelope_,
                  "Print each record's origin, key, headers and variables with its body.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    constexpr size_t highest_rate = 10'000;
    if (rate_ == 0 || rate_ > highest_rate) return config_error("--rate must be from 1 to {}", highest_rate);
    const Instant end =
        duration_.empty() ? Instant::max() : Clock::system().now() + WEIR_TRY(parse_duration(duration_));
    Signals signals;
    const auto store = WEIR_TRY(state::Store::open(state_));
    WEIR_TRY(choose_pipeline(*store));
    tap_.id = state::new_run_id(fmt::format("tap-{}", getpid()));
    tap_.rate = static_cast<int64_t>(rate_);

    const Status followed = follow(*store, signals, end);
    WEIR_TRY(state::remove_tap(*store, tap_.id));
    WEIR_TRY(followed);
    return Exit::success;
  }

 private:
  Status choose_pipeline(state::Store& store) {
    tap_.pipeline = WEIR_TRY(pipeline_named(tap_.pipeline));
    std::vector<std::string> running;
    for (const state::Process& process : WEIR_TRY(state::live_processes(store))) {
      for (const std::string& name : process.info.pipelines) {
        if (!std::ranges::contains(running, name)) running.push_back(name);
      }
    }
    if (running.empty()) return fatal("no pipeline is running with the state store {}", store.name());
    if (tap_.pipeline.empty() && running.size() == 1) tap_.pipeline = running.front();
    if (std::ranges::contains(running, tap_.pipeline)) return {};
    return config_error("name one of the pipelines that are running with {}: {}", store.name(),
                        join(running, ", "));
  }

  Status follow(state::Store& store, Signals& signals, Instant end) {
    Instant renew_at;
    for (Instant now = Clock::system().now(); now < end; now = Clock::system().now()) {
      if (now >= renew_at) {
        WEIR_TRY(state::save_tap(store, tap_));
        renew_at = now + 1s;
      }
      for (const auto& [kind, text] : WEIR_TRY(state::take_from_tap(store, tap_.id))) {
        if (kind == state::TapMessage::Kind::error) return config_error("{}", text);
        if (kind == state::TapMessage::Kind::attached) {
          log::info("tapping {} after {}", tap_.pipeline, text);
        } else if (!WEIR_TRY(print(text)) || --count_ == 0) {
          return {};
        }
      }
      if (signals.wait(50ms) != Signals::Event::none) break;
    }
    return {};
  }

  // False if nobody reads the output any more.
  Result<bool> print(std::string_view record) const {
    Arena arena;
    Buffer line;
    const Value whole = WEIR_TRY(parse_json(record, arena));
    write_json(envelope_ ? whole : whole.get("body", arena), line, arena);
    line.push_back('\n');
    return std::fwrite(line.data(), line.size(), 1, stdout) == 1 && std::fflush(stdout) == 0;
  }

  state::Tap tap_;
  size_t rate_ = 10;
  size_t count_ = SIZE_MAX;
  std::string duration_;
  std::string state_;
  bool envelope_ = false;
};

const bool registered =
    Commands::add<TapCommand>({"tap"}, "Print a live sample of what passes a step of a running pipeline.");

}  // namespace
}  // namespace weir::cli
