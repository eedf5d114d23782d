#include "base/log.hpp"
#include "cli/host.hpp"
#include "state/dead_letters.hpp"

namespace weir::cli {
namespace {

class ListCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PIPELINE", pipeline_, "Only those of this pipeline: its name, or its file.");
    arguments.add("--component NAME", query_.component, "Only those that this step or sink refused.");
    arguments.add("--json", json_, "Print one JSON array instead of a line for each.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const auto store = WEIR_TRY(state::Store::open(state_));
    query_.pipeline = WEIR_TRY(pipeline_named(pipeline_));

    size_t printed = 0;
    while (true) {
      const auto page = WEIR_TRY(state::find_dead_letters(*store, query_));
      if (page.empty()) break;
      for (const state::StoredDeadLetter& letter : page) {
        const char* before = printed++ == 0 ? "[" : ",\n";
        // The document is an object, and the id becomes its first member.
        fmt::print("{}{{\"id\":{},{}{}", json_ ? before : "", letter.id, letter.document.substr(1),
                   json_ ? "" : "\n");
      }
      query_.after_id = page.back().id;
    }
    if (json_) fmt::print("{}]\n", printed == 0 ? "[" : "");
    if (printed == 0) log::info("there are no such dead letters in {}", store->name());
    return Exit::success;
  }

 private:
  std::string pipeline_;
  state::DeadLetterQuery query_;
  std::string state_;
  bool json_ = false;
};

const bool registered = Commands::add<ListCommand>(
    {"dead-letters list"}, "Print the rejected records in the state store, as JSON lines.");

}  // namespace
}  // namespace weir::cli
