#include "base/time_text.hpp"
#include "cli/flag_place.hpp"
#include "flags/evaluation_json.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"

namespace weir::cli {
namespace {

class EvalCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("NAME", name_, "The flag.").required();
    arguments.add("--key KEY", key_, "The `targetingKey`, such as a customer's id.");
    arguments.add("--context JSON", context_, "An object of all else that the flag's rules read.");
    arguments.add("--json", json_, "Print `variant`, `value` and `reason` as JSON.");
    place_.declare(arguments);
  }

  Result<Exit> run() override {
    Arena arena;
    const Result<Value> context = parse_json(context_, arena);
    if (!context) return config_error("--context: {}", context.error().message);
    if (!context->is(Kind::object)) return config_error("--context must be a JSON object");
    const auto storage = WEIR_TRY(place_.open());
    const auto known = WEIR_TRY(storage->load());
    const flags::Flag& flag = *WEIR_TRY(known->require(name_, storage->name()));

    Arena scratch(max_record_bytes);
    const auto key = key_.empty() ? flags::targeting_key_of(*context, arena) : std::string_view(key_.back());
    const flags::Evaluation evaluation = flag.evaluate(key, *context, scratch);
    if (evaluation.reason == flags::Reason::error) return fatal("flag \"{}\": {}", name_, evaluation.problem);
    Value result = to_value(name_, evaluation, arena);
    for (const std::string_view member : {"variant", "value"}) {
      if (evaluation.variant == nullptr)
        result = with_member(result, Value::string(member), Value::null(), arena);
    }
    if (json_) {
      fmt::print("{}\n", to_json(result));
    } else if (evaluation.variant == nullptr) {
      fmt::print("no value ({})\n", name_of(evaluation.reason));
    } else {
      fmt::print("{} = {} ({})\n", printable(evaluation.variant->name), to_json(evaluation.variant->value),
                 name_of(evaluation.reason));
    }
    return Exit::success;
  }

 private:
  std::string name_;
  std::vector<std::string> key_;  // since an empty key is not the same as none
  std::string context_ = "{}";
  bool json_ = false;
  FlagPlace place_;
};

class ListCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("NAME", name_, "List the history of this flag instead, oldest first.");
    arguments.add("--json", json_, "Print the flags as a flagd file, or the history as a JSON array.");
    place_.declare(arguments);
  }

  Result<Exit> run() override {
    const auto storage = WEIR_TRY(place_.open());
    const auto known = WEIR_TRY(storage->load());
    if (name_.empty()) {
      print(*known);
    } else {
      WEIR_TRY(known->require(name_, storage->name()));
      print(WEIR_TRY(storage->history(name_)));
    }
    return Exit::success;
  }

 private:
  void print(const flags::FlagSet& known) {
    ObjectBuilder definitions(arena_);
    for (const auto& [name, flag] : known.all()) {
      definitions.set(name, flag.definition);
      if (json_) continue;
      fmt::print(
          "{}  {}  default {}{}\n", name, flag.enabled ? "enabled" : "disabled",
          flag.default_variant ? printable(flag.variants[*flag.default_variant].name) : "none",
          flag.targeting ? "  " + abbreviate(to_json(flag.definition.get("targeting", arena_)), 200) : "");
    }
    if (json_) fmt::print("{{\"flags\":{}}}\n", to_json(definitions.finish()));
  }

  void print(const flags::History& history) {
    ArrayBuilder list(arena_);
    for (const flags::Revision& revision : history) {
      list.add(revision.to_value(name_, arena_));
      if (json_) continue;
      fmt::print("{:3}  {}  {}\n     {}\n", revision.version, format_time({revision.time_ms / 1000}),
                 printable(revision.reason), revision.definition);
    }
    if (json_) fmt::print("{}\n", to_json(list.finish()));
  }

  std::string name_;
  bool json_ = false;
  FlagPlace place_;
  Arena arena_;
};

const bool registered = Commands::add<EvalCommand>({"flag eval"}, "Say which variant a key gets.") &&
                        Commands::add<ListCommand>({"flag list"}, "List the flags, or the history of one.");

}  // namespace
}  // namespace weir::cli
