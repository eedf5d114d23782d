#include "connectors/opensearch/twin.hpp"

#include <algorithm>

#include "base/backoff.hpp"
#include "base/text.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr std::string_view stamp_mappings = R"({
  "load-test-id": {"type": "keyword"},
  "src-timestamp": {"type": "keyword", "index": false, "doc_values": false},
  "load-test-seq": {"type": "keyword", "index": false, "doc_values": false}})";

// What the cluster keeps about one index, and what would tie the twin to production's rollover.
bool is_copied(std::string_view setting) {
  static constexpr auto others = std::to_array<std::string_view>(
      {"index.uuid", "index.creation_date", "index.provided_name", "index.version.", "index.history.",
       "index.resize.", "index.shrink.", "index.blocks.", "index.lifecycle.", "index.verified_",
       "index.routing.allocation.initial_recovery.", "index.remote_store.", "index.plugins.index_state_",
       "index.opendistro.index_state_"});
  return std::ranges::none_of(others, [&](std::string_view start) { return setting.starts_with(start); });
}

class IndexTwin final : public config::Twin {
 public:
  IndexTwin(const IndexOptions& production, const IndexOptions& twin, const config::Url& url, bool written,
            const Lane& lane)
      : production_(production), twin_(twin), url_(url), written_(written), run_(lane.run()) {}

  std::string address() const override { return url_.shown; }
  std::string place() const override { return url_.shown; }
  bool exclusive() const override { return written_; }

  Result<bool> exists(const std::stop_token& cancel) override {
    return WEIR_TRY(ask(twin_, "GET", "/_count", "", cancel)).present();
  }

  Status create(const std::stop_token& cancel) override {
    const Result<Value> created = ask(twin_, "PUT", "", WEIR_TRY(definition(cancel)), cancel);
    if (!created && !exists(cancel).value_or(false)) return Failure(created.error());
    // A template may have given it production's aliases, through which searches would find test data.
    WEIR_TRY(ask(twin_, "DELETE", "/_alias/_all", "", cancel));
    return {};
  }

  Result<std::string> creation_command(const std::stop_token& cancel) override {
    return fmt::format("PUT /{0}\n{1}\nDELETE /{0}/_alias/_all", twin_.name, WEIR_TRY(definition(cancel)));
  }

  Result<Purged> purge(bool /*own*/, const std::stop_token& cancel) override {
    if (!WEIR_TRY(ask(twin_, "POST", "/_refresh", "", cancel)).present()) return Purged();
    // In an index that mapped the field by itself it is text, in which one run's id can match another's.
    const Value mapping = at(only_index(WEIR_TRY(ask(twin_, "GET", "/_mapping", "", cancel))),
                             {"mappings", "properties", test_run_header});
    const std::string field =
        fmt::format("{}{}", test_run_header, text_in(mapping, "type", arena_) == "keyword" ? "" : ".keyword");
    Purged purged;
    while (const size_t deleted = WEIR_TRY(delete_some(field, cancel))) purged.removed += deleted;
    const Value rest = WEIR_TRY(
        ask(twin_, "POST", "/_count",
            fmt::format(R"({{"query":{{"bool":{{"must_not":{{"exists":{{"field":"{}"}}}}}}}}}})", field),
            cancel));
    if (const int64_t unmarked = integer_in(rest, "count", arena_); unmarked > 0)
      purged.left = counted(unmarked, "document") + " without a run's stamp, for good";
    return purged;
  }

 private:
  // Absent for a 404.
  Result<Value> ask(const IndexOptions& index, std::string_view method, std::string_view path,
                    std::string_view body, const std::stop_token& cancel) {
    http::ClientSettings settings = index.client;
    std::erase_if(settings.fields,
                  [](const auto& field) { return equals_ignoring_case(field.first, "content-type"); });
    add_default_field(settings, "Content-Type", "application/json");
    http::Client client(std::move(settings));
    const std::string target = fmt::format("/{}{}", index.name, path);
    const Instant give_up = Clock::system().now() + std::chrono::seconds(15);
    for (Backoff backoff;;) {
      const http::Incoming& response =
          *WEIR_TRY(client.send({.method = method, .target = target, .body = body}, cancel));
      if (response.status == 404) return Value();
      if (is_success(response.status)) return parse_json(response.body.view(), arena_);
      // An index that another process has just created answers 503 until its shards have started.
      if (response.status != 503 || Clock::system().now() > give_up || !sleep_for(backoff.next(), cancel))
        return fatal("{} {} {}", method, target, describe(response));
    }
  }

  // Page by page, because `_delete_by_query` is an optional module, and can outlast any request's time-out.
  Result<size_t> delete_some(std::string_view field, const std::stop_token& cancel) {
    const Arena::Mark mark = arena_.mark();
    const Value found = WEIR_TRY(
        ask(twin_, "POST", "/_search",
            fmt::format(R"({{"size":5000,"_source":false,"sort":["_doc"],"query":{{"term":{{"{}":"{}"}}}}}})",
                        field, run_),
            cancel));
    const Value hits = member_of(at(found, {"hits"}), "hits", arena_);
    const size_t count = hits.is(Kind::array) ? hits.size(arena_) : 0;
    if (count == 0) return 0;
    std::string actions;
    for (const Value hit : hits.elements(arena_)) {
      const Value routing = member_of(hit, "_routing", arena_);
      actions += fmt::format("{{\"delete\":{{\"_id\":{}{}}}}}\n", to_json(member_of(hit, "_id", arena_)),
                             routing.present() ? ",\"routing\":" + to_json(routing) : "");
    }
    const Value answer =
        WEIR_TRY(ask(twin_, "POST", "/_bulk?refresh=true&filter_path=errors", actions, cancel));
    if (member_of(answer, "errors", arena_).truthy() || !answer.present())
      return fatal("the cluster refused to delete some of the run's documents");
    arena_.rewind(mark);
    return count;
  }

  // An answer has a member for each index. Of those behind an alias, the last by name is the newest.
  Value only_index(Value answer) {
    if (!answer.is(Kind::object) || answer.size(arena_) == 0) return {};
    return std::ranges::max(answer.members(arena_), {}, &Member::name).value;
  }

  // An empty object if there is none.
  Value at(Value object, std::initializer_list<std::string_view> path) {
    for (const std::string_view name : path) object = member_of(object, name, arena_);
    return object.is(Kind::object) ? object : Value::object({});
  }

  Result<std::string> definition(const std::stop_token& cancel) {
    const Value original = only_index(WEIR_TRY(ask(production_, "GET", "?flat_settings=true", "", cancel)));
    ObjectBuilder settings(arena_);
    for (const Member& setting : at(original, {"settings"}).members(arena_)) {
      if (is_copied(setting.name())) settings.set(setting.key, setting.value);
    }
    Value properties = at(original, {"mappings", "properties"});
    for (const Member& stamp : WEIR_TRY(parse_json(stamp_mappings, arena_)).members(arena_))
      properties = with_member(properties, stamp.key, stamp.value, arena_);
    const Value mappings =
        with_member(at(original, {"mappings"}), Value::string("properties"), properties, arena_);
    return fmt::format(R"({{"settings":{},"mappings":{}}})", to_json(settings.finish()), to_json(mappings));
  }

  const IndexOptions& production_;
  const IndexOptions& twin_;
  const config::Url& url_;
  bool written_;
  std::string run_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<config::Twin> index_twin(const IndexOptions& production, const IndexOptions& twin,
                                         const config::Url& twin_url, bool written, const Lane& lane) {
  return std::make_unique<IndexTwin>(production, twin, twin_url, written, lane);
}

}  // namespace weir::connectors
