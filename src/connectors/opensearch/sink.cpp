#include <atomic>
#include <random>
#include <unordered_set>

#include "base/text.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/request_sink.hpp"
#include "connectors/opensearch/index.hpp"
#include "connectors/opensearch/ledger.hpp"
#include "connectors/opensearch/twin.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "connectors/twins/twin_sink.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr size_t max_id_bytes = 512;

struct OpenSearchSinkSpec final : config::SinkSpec, GuardedTarget {
  OpenSearchSinkSpec() { limits = {.batch_size = 5000, .in_flight = 2}; }

  void declare(config::Options& options) override {
    options.add(
        "key", key,
        "The document's `_id`; by default the event's own key. An event with neither gets a new `_id`.");
    index.declare(options);
    declare_twin(options, *this);
    declare_guard(options);
  }

  Status prepare() override {
    WEIR_TRY(index.prepare(url));
    const std::string_view name = std::string_view(url.path).substr(1);
    if (name != to_lower(name) || name.find_first_of("\\*?\"<>| ,#:") != std::string_view::npos ||
        name.find_first_of("_-+") == 0) {
      return url.node.error(
          R"(an index's name is in lower case, starts with none of _-+ and holds no space or \*?"<>|,#:)");
    }
    add_default_field(index.client, "Content-Type", "application/x-ndjson");
    twin = WEIR_TRY(opensearch_twin_spec(*this));
    return {};
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override;
  Holding holding() const override { return Holding::document; }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return opensearch_twins(*this, lane);
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return stamping_rows(WEIR_TRY(twin->open(context)), context.lane, stamp_members);
  }

  IndexOptions index;
  std::shared_ptr<const OpenSearchSinkSpec> twin;
};

// An id of our own makes a write repeatable, where one from the cluster would not. They rise, which is what
// the cluster checks fastest.
std::string_view new_id(Arena& arena) {
  static const std::string prefix = [] {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
  }();
  static std::atomic<uint32_t> threads = 0;
  thread_local const uint32_t thread = threads++;
  thread_local uint64_t count = 0;
  constexpr size_t longest = 48;
  char* id = arena.allocate<char>(longest);
  return {id, fmt::format_to(id, "{}{:04x}{:012x}", prefix, thread, count++)};
}

Status check_id(std::string_view id) {
  if (id.empty() || id.size() > max_id_bytes || !is_utf8(id))
    return bad_record("a document's id must be 1 to {} bytes of UTF-8", max_id_bytes);
  return {};
}

std::string explain(Value error, Arena& arena) {
  std::string text = fmt::format("{}: {}", text_in(error, "type", arena), text_in(error, "reason", arena));
  const std::string_view cause = text_in(member_of(error, "caused_by", arena), "reason", arena);
  return cause.empty() ? text : fmt::format("{}: {}", text, cause);
}

// These come with the status 400, but are no fault of the document.
bool awaits_an_administrator(Value error, Arena& arena) {
  const std::string_view reason = text_in(error, "reason", arena);
  return text_in(error, "type", arena) == "index_closed_exception" ||
         reason.starts_with("no write index is defined") ||
         (reason.starts_with("Validation Failed") && reason.contains("shards open"));
}

class OpenSearchSink final : public RequestSink {
 public:
  explicit OpenSearchSink(const OpenSearchSinkSpec& spec)
      : RequestSink(spec.url, spec.index.client),
        spec_(spec),
        target_(fmt::format("/{}/_bulk?filter_path=errors,items.*.status,items.*.error", spec.index.name)) {}

 private:
  Result<Message> encode_row(const Row& row, Arena& arena) const override {
    const bool erase = erases(row);
    if (!erase && !row.body.is(Kind::object))
      return bad_record("a document must be an object, but this is {}", kind_name(row.body.kind()));
    const Value key = WEIR_TRY(store_key(spec_, row, arena));
    Arena& scratch = config::fresh_scratch();
    Message message{.row = &row};
    thread_local Buffer lines;
    lines.clear();
    if (key.present()) {
      const std::string_view id = message.key.emplace(key_text(key, arena));
      WEIR_TRY(check_id(id));
      write_bulk_action(erase ? "delete" : "index", id, {}, lines);
    } else if (erase) {
      return bad_record("the delete has no key, so it names no document");
    } else {
      write_bulk_action("create", new_id(scratch), {}, lines);  // the only action that a data stream takes
    }
    if (!erase) {
      write_json(row.body, lines, scratch);
      lines.push_back('\n');
    }
    message.body = arena.copy(lines.view());
    return message;
  }

  Status send(Messages messages, const std::stop_token& cancel) override {
    body_.clear();
    for (const Message* message : messages) body_.append(message->body.value_or(""));
    const http::Incoming& response =
        *WEIR_TRY(exchange({.method = "POST", .target = target_, .body = body_.view()}, cancel));
    if (blames_the_request(response.status)) return bad_record("{}", describe(response));
    Arena arena;
    const Value result = parse_json(response.body.view(), arena).value_or(Value());
    const Value items = member_of(result, "items", arena);
    if (!is_success(response.status) || !items.is(Kind::array) || items.size(arena) != messages.size()) {
      return unavailable("{}", describe(response));
    }
    return member_of(result, "errors", arena).truthy() ? settle(messages, items.elements(arena), arena)
                                                       : Status();
  }

  // `_bulk` answers 200 even when items fail.
  static Status settle(Messages messages, std::span<const Value> items, Arena& arena) {
    Status status;
    std::unordered_set<std::string_view> retried_keys;
    for (size_t i = 0; i < messages.size(); ++i) {
      Message& message = *messages[i];
      if (!items[i].is(Kind::object) || items[i].size(arena) != 1) return unavailable("an item is malformed");
      const Value item = items[i].members(arena).front().value;  // under the action's name
      const Value error = member_of(item, "error", arena);
      const auto code = static_cast<int>(integer_in(item, "status", arena));
      // A later change to a key goes again too, or the earlier one's retry would undo it.
      if (message.key && retried_keys.contains(*message.key)) continue;
      // The store has this change or a later one; or the index lacks the document because it is missing
      // itself.
      if (!error.present() || code == 409 || (code == 404 && message.body->starts_with("{\"delete"))) {
        message.state = Message::State::written;
      } else if (blames_the_request(code) && !awaits_an_administrator(error, arena)) {
        message.refuse(explain(error, arena));
      } else {
        if (message.key) retried_keys.insert(*message.key);
        if (status) status = unavailable("{}", explain(error, arena));
      }
    }
    return status;
  }

  const OpenSearchSinkSpec& spec_;
  std::string target_;
  Buffer body_;
};

Result<std::unique_ptr<Sink>> OpenSearchSinkSpec::open(const Context& context) const {
  auto plain = std::make_unique<OpenSearchSink>(*this);
  if (!context.lane.is_production()) return plain;
  auto ledger = opensearch_ledger(*plain, index, *this, url.shown);
  return std::make_unique<GuardedSink>(std::move(plain), std::move(ledger), *this, context);
}

const bool registered = config::Registry<config::SinkSpec>::add<OpenSearchSinkSpec>(
    {"opensearch", "opensearch+https", "elasticsearch", "elasticsearch+https"},
    "Writes each event as a document of the index that the URL names, through `_bulk`. A tombstone or a "
    "delete removes the document, and a change never overwrites a later version.");

}  // namespace
}  // namespace weir::connectors
