#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/mongodb/bson.hpp"
#include "connectors/mongodb/changes.hpp"
#include "connectors/mongodb/collection.hpp"
#include "connectors/mongodb/twin.hpp"
#include "connectors/stores/room.hpp"
#include "connectors/twins/twin_source.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors {
namespace {

struct MongoSourceSpec final : config::SourceSpec, ChangeFeed {
  void declare(config::Options& options) override {
    collection.declare(options, false);
    changes.declare(options);
    declare_twin(options, *this);
    options.add("filter", filter_text, "A MongoDB query, as Extended JSON text, that chooses the documents.");
  }

  Status prepare() override {
    WEIR_TRY(changes.name_subject(url, collection.address.collection, filter_text != "{}" ? "filter" : ""));
    if (collection.address.collection.empty())
      return url.node.error("give either collection or changes, as in {{url: ..., collection: NAME}}");
    Arena& arena = *memory;
    const Result<Value> parsed = parse_json(filter_text, arena);
    if (!parsed || !parsed->is(Kind::object))
      return url.node.error(R"(filter must be a JSON object, such as '{{"stock": {{"$gt": 0}}}}')");
    filter = *parsed;
    if (const auto valid = to_bson(filter.members(arena), arena); !valid)
      return url.node.error("filter: {}", valid.error().message);
    WEIR_TRY(collection.prepare(url));
    twin = WEIR_TRY(mongodb_twin_spec(*this));
    return {};
  }

  bool bounded() const override { return !gives_changes(); }
  bool reads(std::string_view address) const override { return address == collection.name; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override;

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return mongodb_twins(*this, lane);
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    if (gives_changes()) return lifting_stamps(WEIR_TRY(twin->open(context)), context.lane);
    return polling_twin([this, &context] { return twin->open(context); }, context);
  }

  bool gives_changes() const override { return changes.is_followed; }
  std::string feed_name() const override { return collection.name; }
  Result<std::unique_ptr<Source>> open_snapshot(const Context& context, uint32_t generation,
                                                Version& taken) const override {
    return open_mongodb_changes(
        collection, {ChangeRequest::Purpose::snapshot, changes, targets, generation, &taken}, context);
  }

  MongoCollection collection;
  ChangeOptions changes;
  std::shared_ptr<const MongoSourceSpec> twin;
  std::string filter_text = "{}";
  std::shared_ptr<Arena> memory = std::make_shared<Arena>();
  Value filter;
};

class MongoSource final : public Source {
 public:
  explicit MongoSource(const MongoSourceSpec& spec) : spec_(spec), client_(spec.collection.address) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read(inlet, stop);
    if (status || stop.stop_requested()) return {};
    if (status.error().kind == ErrorKind::bad_record) status.error().kind = ErrorKind::fatal;
    return within(spec_.collection.name, std::move(status).error());
  }

 private:
  Status read(Inlet& inlet, const std::stop_token& stop) {
    WEIR_TRY(client_.require_collection(stop));
    if (!std::exchange(announced_, true)) inlet.ready();
    WEIR_TRY(start_query());
    while (await_room(inlet, stop)) {
      Batch batch;
      batch.input() = WEIR_TRY(client_.next(batch_bytes, stop));
      if (batch.input().empty()) break;
      const Origin* origin = batch.add_origin({.name = spec_.collection.name, .position_name = "document"});
      for (std::string_view rest = batch.input().view(); !rest.empty();)
        batch.rows.push_back(
            batch.make_row(Value::bytes(mongodb::take_document(rest)), {}, origin, ++documents_));
      last_ = batch.rows.back().body.raw();
      batch.decode = [](Batch& undecoded) { decode_documents(undecoded, {}); };
      inlet.push(std::move(batch));
    }
    return {};
  }

  // In the order of `_id`, after the last one read. Unlike a plain $gt, $expr compares across types.
  Status start_query() {
    Arena arena;
    const auto pair = [&](Value first, Value second) {
      return Value::array(arena.copy<Value>(std::array{first, second}));
    };
    Value filter = spec_.filter;
    if (!last_.empty()) {
      const Value id = WEIR_TRY(from_bson(last_, arena)).get("_id", arena);
      if (!id.present())
        return fatal("the connection was lost, and documents without an _id cannot be resumed");
      const Value after =
          object_of("$gt", pair(Value::string("$_id"), object_of("$literal", id, arena)), arena);
      filter = object_of("$and", pair(filter, object_of("$expr", after, arena)), arena);
    }
    const Value options = object_of("sort", object_of("_id", Value::integer(1), arena), arena);
    const mongodb::Bson query = WEIR_TRY(to_bson(filter.members(arena), arena));
    return client_.find(query, WEIR_TRY(to_bson(options.members(arena), arena)));
  }

  const MongoSourceSpec& spec_;
  mongodb::Client client_;
  bool announced_ = false;
  int64_t documents_ = 0;
  std::string last_;  // the last document that was read
};

Result<std::unique_ptr<Source>> MongoSourceSpec::open(const Context& context) const {
  if (gives_changes())
    return open_mongodb_changes(collection, {ChangeRequest::purpose_of(context), changes, targets}, context);
  return std::make_unique<MongoSource>(*this);
}

const bool registered = config::Registry<config::SourceSpec>::add<MongoSourceSpec>(
    mongodb_schemes,
    "Reads a collection at `mongodb://USER:PASSWORD@HOST/DATABASE` once through, in the order of `_id`, "
    "which becomes `$key`; or follows its `changes`.");

}  // namespace
}  // namespace weir::connectors
