#include "server/console/console.hpp"

#include "base/log.hpp"
#include "cli/host.hpp"
#include "cli/janitor.hpp"
#include "state/tokens.hpp"

namespace weir::cli {
namespace {

class ConsoleCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PLAN", settings_.plans,
                  "Load plans, or folders of them, that the console may start. It can start no others.");
    arguments.add("--listen ADDRESS", address_,
                  "A port of loopback, or HOST:PORT. The default is 127.0.0.1:8017.");
    arguments.add("--host NAME", settings_.gate.hosts, "Also answer requests for this host name.");
    arguments.add("--new-token", new_token_,
                  "Replace the token. Other consoles of this store keep the old one until they restart.");
    declare_state(arguments, settings_.invocation.state);
    declare_library_paths(arguments, settings_.invocation.library_paths);
  }

  Result<Exit> run() override {
    Signals signals;
    server::Gate& gate = settings_.gate;
    gate.address = WEIR_TRY(net::Address::parse(address_));
    const auto store = WEIR_TRY(state::Store::open(settings_.invocation.state));
    gate.token = WEIR_TRY(state::console_token(*store, new_token_));
    const auto console = WEIR_TRY(server::Console::listen(settings_, *store));
    const std::jthread janitor = start_janitor(*store, {}, settings_.invocation.library_paths);

    // The token is no part of the log. A browser sends a fragment to nobody.
    const net::Address shown{gate.listens_everywhere() ? "127.0.0.1" : gate.address.host, gate.address.port};
    fmt::print("http://{}/#token={}\n", shown.text(), gate.token.reveal());
    std::fflush(stdout);
    log::info("console: ready at {}, showing {}", gate.address.text(), store->name());
    while (signals.wait(std::chrono::minutes(1)) != Signals::Event::stop) {
    }
    return Exit::success;
  }

 private:
  std::string address_ = "127.0.0.1:8017";
  server::ConsoleSettings settings_;
  bool new_token_ = false;
};

const bool registered = Commands::add<ConsoleCommand>(
    {"console"}, "Serve the web console over the state store, and print its address.");

}  // namespace
}  // namespace weir::cli
