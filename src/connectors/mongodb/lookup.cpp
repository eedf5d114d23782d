#include <unordered_map>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/mongodb/bson.hpp"
#include "connectors/mongodb/collection.hpp"
#include "connectors/mongodb/twin.hpp"

namespace weir::connectors {
namespace {

struct MongoLookupSpec final : config::LookupSpec {
  void declare(config::Options& options) override {
    collection.declare(options);
    declare_twin(options, *this);
    options.add("key_field", key_field,
                "The field that holds the keys; `a.b` is nested. It should have an index.");
  }

  Status prepare() override {
    if (key_field.empty() || key_field.starts_with('$')) return url.node.error("key_field must name a field");
    WEIR_TRY(collection.prepare(url));
    twin = WEIR_TRY(mongodb_twin_spec(*this));
    return {};
  }

  bool is_at(std::string_view address) const override { return address == collection.name; }
  Result<std::unique_ptr<Lookup>> open(const Context& context) const override;

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return mongodb_twins(*this, lane);
  }

  Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return twin->open(context);
  }

  MongoCollection collection;
  std::shared_ptr<const MongoLookupSpec> twin;
  std::string key_field = "_id";
};

// Visits what a filter on `path` compares, which for an array is each of its elements.
void visit_keys(Value value, std::span<const std::string_view> path, Arena& arena,
                FunctionRef<void(Value)> visit) {
  if (value.is(Kind::array)) {
    for (const Value element : value.elements(arena)) visit_keys(element, path, arena, visit);
  } else if (path.empty()) {
    if (value.present()) visit(value);
  } else if (value.is(Kind::object)) {
    visit_keys(value.get(path[0], arena), path.subspan(1), arena, visit);
  }
}

class MongoLookup final : public Lookup {
 public:
  explicit MongoLookup(const MongoLookupSpec& spec)
      : spec_(spec), path_(split(spec.key_field, '.')), client_(spec.collection.address) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    Status status = query(keys, answers, arena, cancel);
    return status ? status : within(spec_.collection.name, std::move(status).error());
  }

 private:
  Status query(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) {
    if (!checked_) WEIR_TRY(client_.require_collection(cancel));
    checked_ = true;
    std::unordered_map<std::string_view, Result<Value>*> answer_of;
    for (size_t index = 0; index < keys.size(); ++index) answer_of[keys[index]] = &(answers[index] = Value());

    Arena scratch;
    const Member one_reply{Value::string("batchSize"), Value::integer(std::ssize(keys) + 1)};
    const mongodb::Bson filter = WEIR_TRY(key_filter(spec_.key_field, keys, scratch));
    WEIR_TRY(client_.find(filter, WEIR_TRY(to_bson({&one_reply, 1}, scratch))));
    const Buffer documents = WEIR_TRY(client_.next(SIZE_MAX, cancel));
    for (std::string_view rest = arena.copy(documents.view()); !rest.empty();) {
      const Value document = WEIR_TRY(from_bson(mongodb::take_document(rest), arena));
      visit_keys(document, path_, scratch, [&](Value key) {
        const auto asked = answer_of.find(id_text(key, scratch));
        if (asked == answer_of.end()) return;
        Result<Value>& answer = *asked->second;
        const bool first = answer && (!answer->present() || answer->identical_to(document));
        answer =
            first ? Result<Value>(document) : bad_record("several documents have this {}", spec_.key_field);
      });
    }
    return {};
  }

  const MongoLookupSpec& spec_;
  std::vector<std::string_view> path_;
  mongodb::Client client_;
  bool checked_ = false;
};

Result<std::unique_ptr<Lookup>> MongoLookupSpec::open(const Context& /*context*/) const {
  return std::make_unique<MongoLookup>(*this);
}

const bool registered = config::Registry<config::LookupSpec>::add<MongoLookupSpec>(
    mongodb_schemes, "Finds a collection's document by `_id` or another field.");

}  // namespace
}  // namespace weir::connectors
