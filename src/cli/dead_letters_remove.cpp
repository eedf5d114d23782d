#include <charconv>
#include <set>

#include "base/log.hpp"
#include "cli/host.hpp"
#include "state/dead_letters.hpp"

namespace weir::cli {
namespace {

class RemoveCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PIPELINE", pipeline_, "The pipeline whose letters go: its name, or its file.").required();
    arguments.add("--component NAME", query_.component, "Only those that this step or sink refused.");
    arguments.add("--id N", ids_, "Only the letter with this `id`, as `list` prints it. It can be repeated.");
    arguments.add("--json", json_, "Print the count as JSON.");
    declare_state(arguments, state_);
  }

  Result<Exit> run() override {
    const std::set<int64_t> wanted = WEIR_TRY(parse_ids());
    const auto store = WEIR_TRY(state::Store::open(state_));
    query_.pipeline = WEIR_TRY(pipeline_named(pipeline_));
    if (query_.pipeline.empty()) return config_error("name the pipeline whose dead letters are to go");
    query_.up_to_id = WEIR_TRY(state::last_dead_letter_id(*store));  // nobody has seen the later ones

    size_t removed = 0;
    while (true) {
      const auto page = WEIR_TRY(state::find_dead_letters(*store, query_));
      if (page.empty()) break;
      std::vector<int64_t> ids;
      for (const state::StoredDeadLetter& letter : page) {
        if (wanted.empty() || wanted.contains(letter.id)) ids.push_back(letter.id);
      }
      WEIR_TRY(state::remove_dead_letters(*store, ids));
      removed += ids.size();
      query_.after_id = page.back().id;
    }
    log::info("removed {} from {}", counted(removed, "dead letter"), store->name());
    if (json_) fmt::print("{{\"removed\":{}}}\n", removed);
    return Exit::success;
  }

 private:
  Result<std::set<int64_t>> parse_ids() const {
    std::set<int64_t> ids;
    for (const std::string_view text : ids_) {
      int64_t id = 0;
      const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
      if (error != std::errc() || end != text.end())
        return config_error("--id takes a letter's number, not \"{}\"", text);
      ids.insert(id);
    }
    return ids;
  }

  std::string pipeline_;
  state::DeadLetterQuery query_;
  std::vector<std::string> ids_;
  std::string state_;
  bool json_ = false;
};

const bool registered = Commands::add<RemoveCommand>(
    {"dead-letters remove"},
    "Delete rejected records from the state store for good, without replaying them.");

}  // namespace
}  // namespace weir::cli
