#include "base/log.hpp"
#include "cli/flag_place.hpp"
#include "server/ofrep.hpp"

namespace weir::cli {
namespace {

class ServeCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("ADDRESS", address_, "A port of loopback, or HOST:PORT. The default is 127.0.0.1:8016.");
    place_.declare(arguments);
  }

  Result<Exit> run() override {
    Signals signals;
    auto storage = WEIR_TRY(place_.open());
    if (place_.is_file()) WEIR_TRY(storage->load());
    const std::string place = storage->name();
    state::Store& store = *WEIR_TRY(place_.store());
    const metrics::Registry metrics;
    state::ProcessLease lease(store, {.command = "flag serve"}, metrics);
    state::RunWatcher runs(store, lease);
    const auto server = WEIR_TRY(server::Ofrep::listen(address_, std::move(storage), runs));
    runs.begin();
    log::info("flags: ready, serving {} over OFREP at {}", place, address_);
    while (signals.wait(std::chrono::minutes(1)) != Signals::Event::stop) {
    }
    return Exit::success;
  }

 private:
  std::string address_ = "127.0.0.1:8016";
  FlagPlace place_;
};

const bool registered = Commands::add<ServeCommand>(
    {"flag serve"}, "Serve flags, and the kill switches of test runs, to OpenFeature SDKs over OFREP.");

}  // namespace
}  // namespace weir::cli
