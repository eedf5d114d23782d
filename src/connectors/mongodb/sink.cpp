#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "config/registry.hpp"
#include "connectors/mongodb/bson.hpp"
#include "connectors/mongodb/collection.hpp"
#include "connectors/mongodb/ledger.hpp"
#include "connectors/mongodb/twin.hpp"
#include "connectors/stores/insert_first.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "connectors/twins/twin_sink.hpp"

// A message's key is its `_id` as text, its target the filter that finds it, and its body the document.

namespace weir::connectors {
namespace {

using Action = mongodb::Write::Action;

struct MongoSinkSpec final : config::SinkSpec, GuardedTarget {
  void declare(config::Options& options) override {
    collection.declare(options);
    declare_twin(options, *this);
    options.add(
        "key", key,
        "The document's `_id`. By default the record's `_id` field, or its key, or else a new ObjectId.");
    declare_guard(options);
  }

  Status prepare() override {
    WEIR_TRY(collection.prepare(url));
    twin = WEIR_TRY(mongodb_twin_spec(*this));
    return {};
  }

  std::string address() const override { return collection.name; }
  Result<std::unique_ptr<Sink>> open(const Context& context) const override;
  Holding holding() const override { return Holding::document; }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return mongodb_twins(*this, lane);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return stamping_rows(WEIR_TRY(twin->open(context)), context.lane, stamp_members);
  }

  MongoCollection collection;
  std::shared_ptr<const MongoSinkSpec> twin;
};

class MongoSink final : public Sink {
 public:
  explicit MongoSink(const MongoSinkSpec& spec) : spec_(spec), client_(spec.collection.address) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    std::vector<Member> members;
    Arena& arena = parcel.arena;
    encode_keyed(spec_, rows, batch, parcel, [&](const Row& row, Value key, Message& message) -> Status {
      const Value id = WEIR_TRY(id_of(row, key, arena));
      message.key = id_text(id, arena);
      if (erases(row)) {
        message.target = WEIR_TRY(key_filter("_id", {&*message.key, 1}, arena));
        return {};
      }
      members = {{Value::string("_id"), id.is(Kind::object) ? object_of("$eq", id, arena) : id}};
      message.target = WEIR_TRY(to_bson(members, arena));
      members[0].value = id;
      for (const Member& member : row.body.members(arena)) {
        if (member.name().starts_with('$'))
          return bad_record("the name of field \"{}\" starts with $, as MongoDB's operators do",
                            member.name());
        if (member.name() != "_id" && (member.name() != stamp_field || !row.envelope->version))
          members.push_back(member);
      }
      message.body = WEIR_TRY(to_bson(members, arena));
      return {};
    });
  }

  // Only the last change of each key is sent. If that is refused, the one before it gets its turn.
  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    for (std::vector<Message*> open(messages.begin(), messages.end()); !open.empty();) {
      last_.clear();
      for (Message* message : open) last_[*message->key] = message;
      std::vector<Message*> round = open;
      if (last_.size() < open.size())
        std::erase_if(round, [&](const Message* message) { return last_[*message->key] != message; });
      if (Status status = apply(round, cancel); !status)
        return within(spec_.collection.name, std::move(status).error());
      if (std::ranges::none_of(round, is_refused)) break;
      std::erase_if(open, [&](const Message* message) {
        return is_refused(message) || !is_refused(last_[*message->key]);
      });
    }
    return {};
  }

 private:
  static bool is_refused(const Message* message) { return message->state == Message::State::refused; }

  Result<Value> id_of(const Row& row, Value key, Arena& arena) const {
    const bool object = row.body.is(Kind::object);
    if (!object && !erases(row))
      return bad_record("a collection takes objects, and this record is of type {}",
                        kind_name(row.body.kind()));
    if (const Value own = object ? row.body.get("_id", arena) : Value(); own.present()) {
      if (spec_.key && id_text(own, arena) != id_text(key, arena))
        return bad_record("the record's _id differs from its key; remove the field, or the sink's key");
      return own;
    }
    if (key.present()) return key;
    if (erases(row)) return bad_record("a delete needs a key");
    return new_object_id(arena);  // made here and not by the server, so that a retry adds no second document
  }

  Status apply(std::vector<Message*> messages, const std::stop_token& cancel) {
    const auto erasures = std::ranges::stable_partition(
        messages, [](const Message* message) { return message->body.has_value(); });
    WEIR_TRY(send(Action::erase, erasures, cancel));
    messages.erase(erasures.begin(), erasures.end());
    if (!messages.empty() && insert_first_.worth_trying()) {
      const size_t tried = messages.size();
      messages = WEIR_TRY(send(Action::insert, messages, cancel));
      messages.size() * 2 > tried ? insert_first_.met_existing_keys() : insert_first_.worked();
    }
    WEIR_TRY(send(Action::upsert, messages, cancel));
    return {};
  }

  // Returns the inserts that met a document.
  Result<std::vector<Message*>> send(Action action, std::span<Message* const> messages,
                                     const std::stop_token& cancel) {
    writes_.clear();
    for (const Message* message : messages)
      writes_.emplace_back(action, message->target, message->body.value_or(""));
    std::vector<Message*> existing;
    for (mongodb::WriteError& error : WEIR_TRY(client_.write(writes_, cancel))) {
      if (error.duplicate_key && action == Action::insert) {
        existing.push_back(messages[error.index]);
      } else {
        messages[error.index]->refuse(std::move(error.message));
      }
    }
    return existing;
  }

  const MongoSinkSpec& spec_;
  mongodb::Client client_;
  InsertFirst insert_first_;
  boost::unordered_flat_map<std::string_view, Message*> last_;
  std::vector<mongodb::Write> writes_;
};

Result<std::unique_ptr<Sink>> MongoSinkSpec::open(const Context& context) const {
  auto plain = std::make_unique<MongoSink>(*this);
  if (!context.lane.is_production()) return plain;
  return std::make_unique<GuardedSink>(std::move(plain), mongodb_ledger(collection, *this), *this, context);
}

const bool registered = config::Registry<config::SinkSpec>::add<MongoSinkSpec>(
    mongodb_schemes,
    "Replaces, inserts and deletes documents by `_id` in a collection at "
    "`mongodb://USER:PASSWORD@HOST/DATABASE`.");

}  // namespace
}  // namespace weir::connectors
