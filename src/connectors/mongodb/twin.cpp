#include "connectors/mongodb/twin.hpp"

#include "base/text.hpp"
#include "connectors/mongodb/bson.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

std::string quoted_name(const MongoCollection& collection) {
  return to_json(Value::string(collection.address.collection));
}

class CollectionTwin final : public config::Twin {
 public:
  CollectionTwin(const MongoCollection& production, const MongoCollection& twin, bool written,
                 const Lane& lane)
      : production_(production), twin_(twin), written_(written), run_(lane.run()) {}

  std::string address() const override { return twin_.name; }
  std::string place() const override { return twin_.name; }
  bool exclusive() const override { return written_; }

  Result<bool> exists(const std::stop_token& cancel) override {
    // Without these options, listing takes a right that reading does not.
    return !WEIR_TRY(describe(twin_, R"(,"nameOnly":true,"authorizedCollections":true)", cancel)).empty();
  }

  Status create(const std::stop_token& cancel) override {
    const std::vector<std::string> commands = WEIR_TRY(plan(cancel));
    const Result<Value> created = ask(twin_, commands.front(), cancel);
    if (!created && !exists(cancel).value_or(false)) return Failure(created.error());
    for (const std::string& command : std::span(commands).subspan(1)) WEIR_TRY(ask(twin_, command, cancel));
    return {};
  }

  Result<std::string> creation_command(const std::stop_token& cancel) override {
    std::vector<std::string> lines = WEIR_TRY(plan(cancel));
    for (std::string& line : lines) line = fmt::format("db.runCommand({})", line);
    return join(lines, "\n");
  }

  Result<Purged> purge(bool /*own*/, const std::stop_token& cancel) override {
    const auto count = [&](const std::string& command) -> Result<uint64_t> {
      return WEIR_TRY(ask(twin_, command, cancel)).get("n", arena_).parsed_number().as_integer();
    };
    Purged purged;
    purged.removed =
        WEIR_TRY(count(fmt::format(R"({{"delete":{},"deletes":[{{"q":{{"{}":"{}"}},"limit":0}}]}})",
                                   quoted_name(twin_), test_run_header, run_)));
    const uint64_t unmarked = WEIR_TRY(
        count(fmt::format(R"({{"count":{},"query":{{"{}":null}}}})", quoted_name(twin_), test_run_header)));
    if (unmarked > 0) purged.left = counted(unmarked, "document") + " without a run's stamp, for good";
    return purged;
  }

 private:
  Result<Value> ask(const MongoCollection& collection, std::string_view json, const std::stop_token& cancel) {
    const mongodb::Bson command =
        WEIR_TRY(to_bson(WEIR_TRY(parse_json(json, arena_)).members(arena_), arena_));
    const Buffer reply = WEIR_TRY(mongodb::Client(collection.address).command(command, cancel));
    return from_bson(arena_.copy(reply.view()), arena_);
  }

  // A collection has at most 64 indexes, so one batch holds all.
  Result<std::span<const Value>> list(const MongoCollection& collection, std::string_view json,
                                      const std::stop_token& cancel) {
    return WEIR_TRY(ask(collection, json, cancel))
        .get("cursor", arena_)
        .get("firstBatch", arena_)
        .elements(arena_);
  }

  Result<std::span<const Value>> describe(const MongoCollection& collection, std::string_view options,
                                          const std::stop_token& cancel) {
    return list(
        collection,
        fmt::format(R"({{"listCollections":1,"filter":{{"name":{}}}{}}})", quoted_name(collection), options),
        cancel);
  }

  // The command that creates the collection, and any for its indexes.
  Result<std::vector<std::string>> plan(const std::stop_token& cancel) {
    ObjectBuilder create(arena_);
    create.set("create", Value::string(twin_.address.collection));
    const std::span<const Value> found = WEIR_TRY(describe(production_, "", cancel));
    if (found.empty() || found[0].get("type", arena_).text(arena_) == "view")
      return std::vector{to_json(create.finish())};
    for (const Member& option : found[0].get("options", arena_).members(arena_))
      create.set(option.key, option.value);
    std::vector commands{to_json(create.finish())};

    const std::string list_indexes = fmt::format(R"({{"listIndexes":{}}})", quoted_name(production_));
    for (const Value index : WEIR_TRY(list(production_, list_indexes, cancel))) {
      if (index.get("name", arena_).text(arena_) == "_id_") continue;
      commands.push_back(
          fmt::format(R"({{"createIndexes":{},"indexes":[{}]}})", quoted_name(twin_), to_json(index)));
    }
    return commands;
  }

  const MongoCollection& production_;
  const MongoCollection& twin_;
  bool written_;
  std::string run_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<config::Twin> collection_twin(const MongoCollection& production, const MongoCollection& twin,
                                              bool written, const Lane& lane) {
  return std::make_unique<CollectionTwin>(production, twin, written, lane);
}

}  // namespace weir::connectors
