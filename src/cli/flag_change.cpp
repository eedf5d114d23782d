#include <algorithm>

#include "cli/flag_place.hpp"
#include "flags/changes.hpp"
#include "flags/coercion.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::cli {
namespace {

// A command that adds a revision to one flag.
class ChangeCommand : public Command {
 protected:
  void declare_shared(Arguments& arguments) {
    arguments.add("--reason TEXT", reason_, "Why, for the history.");
    arguments.add("--json", json_, "Print the new version as JSON.");
    place_.declare(arguments);
  }

  Result<Exit> commit(const std::string& flag, flags::Storage::Edit edit) {
    const auto storage = WEIR_TRY(place_.open());
    const flags::Revision revision = WEIR_TRY(storage->change(flag, [&](const flags::History& history) {
      return edit(history).transform_error([&](Error error) {
        return within(fmt::format("flag \"{}\" in {}", flag, storage->name()), std::move(error)).error();
      });
    }));
    Arena arena;
    fmt::print("{}\n", json_ ? to_json(revision.to_value(flag, arena))
                             : fmt::format("{} is at version {} in {}: {}", flag, revision.version,
                                           storage->name(), revision.definition));
    return Exit::success;
  }

  std::string reason_or(std::string_view otherwise) const {
    return reason_.empty() ? std::string(otherwise) : reason_;
  }

 private:
  std::string reason_;
  bool json_ = false;
  FlagPlace place_;
};

class SetCommand final : public ChangeCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("NAME", name_, "The flag, which is made if need be.").required();
    arguments.add("--percent P", percent_, "Give the variant to this share of the keys, from 0 to 100.");
    arguments.add("--key KEY", change_.added_keys,
                  "Give the variant to this key, such as a customer's id, whatever the percentage.");
    arguments.add("--remove-key KEY", change_.removed_keys, "Leave this key to the percentage again.");
    arguments.add("--variant NAME", change_.variant,
                  "The variant for --percent and --key, if there are several beside the default.");
    arguments.add("--default NAME", change_.default_variant, "The variant of all other keys.");
    arguments.add("--variants A,B", variants_,
                  "Add variants. Each one's value is its name, unless it is given as NAME=JSON. A new flag "
                  "has those of --default and --variant, or else off (false) and on (true).");
    arguments.add("--disable", disable_,
                  "Make the flag yield nothing, so that each use takes its own default.");
    arguments.add("--enable", enable_, "Undo --disable.");
    arguments.add("--definition JSON", definition_, "Start from this flagd definition.");
    arguments.add("--from FILE", from_, "Start from the flag of this name in a flagd file.");
    declare_shared(arguments);
  }

  Result<Exit> run() override {
    WEIR_TRY(complete_change());
    const std::string given = WEIR_TRY(given_definition());
    return commit(name_, [&](const flags::History& history) -> Result<flags::Revision> {
      const std::string& start = given.empty() && !history.empty() ? history.back().definition : given;
      return flags::Revision{.previous = std::ssize(history),
                             .reason = reason_or("weir flag set"),
                             .definition = WEIR_TRY(change_.apply_to(start))};
    });
  }

 private:
  Status complete_change() {
    if (enable_ && disable_) return config_error("give --enable or --disable, not both");
    if (enable_ || disable_) change_.enabled = enable_;
    for (const std::string& list : variants_) {
      // Commas inside a value are its own.
      const bool has_structure = list.find_first_of("[{\"") != std::string::npos;
      for (const auto one : has_structure ? std::vector<std::string_view>{list} : split(list, ','))
        change_.variants.emplace_back(one);
    }
    for (const auto& texts :
         {change_.variants, change_.added_keys, {change_.variant, change_.default_variant}}) {
      if (!std::ranges::all_of(texts, is_utf8)) return config_error("variants and keys must be UTF-8");
    }
    if (percent_.empty()) return {};
    std::string_view number = trim(percent_.back());
    if (number.ends_with('%')) number.remove_suffix(1);
    Arena arena;
    change_.percent = number.empty() ? -1 : flags::to_number(Value::string(number), arena);
    const Status valid = flags::check_percent(*change_.percent);
    return valid ? valid : within("--percent", valid.error());
  }

  // Empty if none is given.
  Result<std::string> given_definition() const {
    if (!from_.empty()) {
      if (!definition_.empty()) return config_error("give --definition or --from, not both");
      const auto in_file = WEIR_TRY(flags::storage_in(from_)->load());
      return to_json(WEIR_TRY(in_file->require(name_, from_))->definition);
    }
    if (definition_.empty()) return "";
    Arena arena;
    const Result<Value> parsed = parse_json(definition_, arena);
    if (!parsed) return config_error("--definition: {}", parsed.error().message);
    return to_json(*parsed);
  }

  std::string name_;
  flags::Change change_;
  std::vector<std::string> percent_;  // since an empty one is a mistake, and not the same as none
  std::vector<std::string> variants_;
  bool enable_ = false;
  bool disable_ = false;
  std::string definition_;
  std::string from_;
};

class RollbackCommand final : public ChangeCommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("NAME", name_, "The flag.").required();
    declare_shared(arguments);
  }

  Result<Exit> run() override {
    return commit(name_, [&](const flags::History& history) -> Result<flags::Revision> {
      if (history.empty()) return fatal("there is no such flag; see `weir flag list`");
      return flags::rollback(history, reason_or("weir flag rollback"));
    });
  }

 private:
  std::string name_;
};

const bool registered =
    Commands::add<SetCommand>({"flag set"}, "Make or change a flag: a percentage, named keys, a default.") &&
    Commands::add<RollbackCommand>({"flag rollback"},
                                   "Take a flag back to before its last change, or before a whole ramp.");

}  // namespace
}  // namespace weir::cli
