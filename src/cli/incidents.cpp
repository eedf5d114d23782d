#include "state/incidents.hpp"

#include "base/log.hpp"
#include "cli/host.hpp"
#include "tools/diagnose/settings.hpp"

namespace weir::cli {
namespace {

class IncidentsCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("--service NAME", query_.service,
                  "Only those with this service as a cause or on the way to one.");
    arguments.add("--since TIME", since_, "Only those that lasted to this time: ISO 8601, or how long ago.");
    arguments.add("--until TIME", until_, "Only those that had begun by this time.");
    arguments.add("--json", json_, "Print one JSON array instead of a line for each.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    using tools::diagnose::parse_moment;
    if (!since_.empty())
      query_.since_us = WEIR_TRY(parse_moment(config::scalar_argument("--since", since_))).us;
    if (!until_.empty())
      query_.until_us = WEIR_TRY(parse_moment(config::scalar_argument("--until", until_))).us;
    const auto store = WEIR_TRY(state::Store::open(state_));
    const std::vector<std::string> documents = WEIR_TRY(state::find_incidents(*store, query_));
    if (json_) {
      fmt::print("[{}]\n", join(documents, ",\n"));
    } else if (!documents.empty()) {
      fmt::print("{}\n", join(documents, "\n"));
    }
    if (documents.empty()) log::info("there are no such incidents in {}", store->name());
    return Exit::success;
  }

 private:
  state::IncidentQuery query_;
  std::string since_;
  std::string until_;
  std::string state_;
  bool json_ = false;
};

const bool registered = Commands::add<IncidentsCommand>(
    {"incidents"}, "Print the incidents that `weir diagnose` has kept, as JSON lines.");

}  // namespace
}  // namespace weir::cli
