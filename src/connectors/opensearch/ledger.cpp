// A stamp does not fit the cluster's one number for a version. So a change first claims its key in the
// ledger, by compare and swap, and its document then takes its version from that claim's sequence number.
#include "connectors/opensearch/ledger.hpp"

#include "base/text.hpp"
#include "record/json_reader.hpp"
#include "record/json_string.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr std::string_view ledger_settings =
    R"({"settings":{"number_of_shards":1,"auto_expand_replicas":"0-1"},"mappings":{"dynamic":false,)"
    R"("properties":{"key":{"type":"keyword"},"deleted_ms":{"type":"long"}}}})";
constexpr std::string_view floor_id = "weir note floor";

std::string as_string(std::string_view text) { return to_json(Value::string(text)); }

struct Entry {
  std::string_view id;
  std::string_view stamp;  // empty if there is no such entry
  int64_t sequence = -1;
  int64_t term = 0;
  Message* message = nullptr;
};

class OpenSearchLedger final : public Ledger {
 public:
  OpenSearchLedger(Sink& sink, const IndexOptions& index, const GuardedTarget& target, std::string name)
      : sink_(sink),
        client_(index.client),
        name_(std::move(name)),
        path_(fmt::format("/weir-versions-{}-{}", target.owner, index.name)),
        memory_ms_(to_milliseconds(target.remember_deletes)) {}

  Status write(std::span<const StampedChange> changes, const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    std::vector<std::string_view> ids{floor_id};
    for (const StampedChange& change : changes) ids.push_back(change.key);
    const std::vector<Entry> held = WEIR_TRY(read(ids, cancel));
    std::vector<Entry> claims;
    for (auto entry = held.begin(); const StampedChange& change : changes) {
      if (++entry; change.stamp >= entry->stamp && change.stamp >= held[0].stamp)
        claims.push_back({change.key, change.stamp, entry->sequence, entry->term, change.message});
    }
    WEIR_TRY(swap(claims, true, cancel));
    // A truncate that has begun since may have looked before these claims were made.
    const std::string_view floor = WEIR_TRY(read(std::array{floor_id}, cancel))[0].stamp;
    for (Entry& claim : claims) {
      if (claim.stamp < floor) claim.message = nullptr;
    }
    WEIR_TRY(write_documents(claims, cancel));
    return forget_old_deletes(cancel);
  }

  // The documents go first, so that one which is still there is also still in the ledger.
  Result<size_t> erase(std::span<const std::string_view> keys, std::string_view stamp,
                       const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    std::vector<Entry> entries = WEIR_TRY(read(keys, cancel));
    std::erase_if(entries,
                  [&](const Entry& entry) { return !entry.stamp.ends_with('1') || entry.stamp >= stamp; });
    WEIR_TRY(write_documents(entries, cancel));
    for (Entry& entry : entries) entry.stamp = stamp;
    WEIR_TRY(swap(entries, true, cancel));
    return entries.size();
  }

  Result<std::vector<std::string>> stamps_of(std::span<const std::string_view> keys,
                                             const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    std::vector<std::string> stamps;
    for (const Entry& entry : WEIR_TRY(read(keys, cancel))) stamps.emplace_back(entry.stamp);
    return stamps;
  }

  Status raise_floor(std::string_view stamp, const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    std::vector<Entry> floor = WEIR_TRY(read(std::array{floor_id}, cancel));
    return std::exchange(floor[0].stamp, stamp) < stamp ? swap(floor, false, cancel) : Status();
  }

  Result<std::string> first_note(std::string_view name, std::string_view value,
                                 const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    return settle_note(name, value, cancel);
  }

  Status scan(Page take, const std::stop_token& cancel) override {
    WEIR_TRY(begin(cancel));
    WEIR_TRY(request("POST", "/_refresh", "", cancel));
    for (std::string after;;) {
      const Value found = WEIR_TRY(
          request("POST", "/_search?allow_partial_search_results=false",
                  fmt::format(R"({{"size":2000,"sort":"key","query":{{"range":{{"key":{{"gt":{}}}}}}}}})",
                              as_string(after)),
                  cancel));
      Arena kept;
      std::vector<StampedChange> page;
      for (const Value hit : elements_in(member_of(found, "hits", arena_), "hits", arena_)) {
        page.push_back({kept.copy(text_in(hit, "_id", arena_)),
                        kept.copy(text_in(member_of(hit, "_source", arena_), "stamp", arena_))});
      }
      if (page.empty()) return {};
      after = page.back().key;
      arena_.reset();
      WEIR_TRY(take(page));
    }
  }

 private:
  Result<Value> request(std::string_view method, std::string_view rest, std::string_view body,
                        const std::stop_token& cancel) {
    const std::string target = path_ + std::string(rest);
    const Result<http::Incoming*> response =
        client_.send({.method = method, .target = target, .body = body}, cancel);
    if (!response) return unavailable("{}: {}", name_, response.error().message);
    const std::string_view answer = (*response)->body.view();
    if (!is_success((*response)->status) && !answer.contains("resource_already_exists_exception"))
      return unavailable("{}: its index of versions, {}: {}", name_, path_.substr(1), describe(**response));
    return parse_json(answer, arena_).value_or(Value());
  }

  // Sequence numbers start again in a new index, so versions count from when it was made.
  Status begin(const std::stop_token& cancel) {
    arena_.reset();
    if (first_version_ != 0) return {};
    WEIR_TRY(request("PUT", "", ledger_settings, cancel));
    const std::string now_s = std::to_string(Clock::system().epoch_ms() / 1000);
    first_version_ = std::stoull(WEIR_TRY(settle_note("created", now_s, cancel))) << 30;
    return {};
  }

  Result<std::string> settle_note(std::string_view name, std::string_view value,
                                  const std::stop_token& cancel) {
    const std::string id = fmt::format("weir note {}", name);
    std::vector<Entry> note = WEIR_TRY(read(std::array<std::string_view, 1>{id}, cancel));
    if (!note[0].stamp.empty()) return std::string(note[0].stamp);
    note[0].stamp = value;
    WEIR_TRY(swap(note, false, cancel));
    return std::string(value);
  }

  Result<std::vector<Entry>> read(std::span<const std::string_view> ids, const std::stop_token& cancel) {
    std::vector<std::string> list;
    for (const std::string_view id : ids) list.push_back(as_string(id));
    const Value found =
        WEIR_TRY(request("POST", "/_mget", fmt::format(R"({{"ids":[{}]}})", join(list, ",")), cancel));
    const std::span<const Value> documents = elements_in(found, "docs", arena_);
    std::vector<Entry> entries;
    for (const Value document : documents.first(std::min(documents.size(), ids.size()))) {
      const Value exists = member_of(document, "found", arena_);
      if (!exists.present()) break;
      entries.push_back({ids[entries.size()],
                         text_in(member_of(document, "_source", arena_), "stamp", arena_),
                         exists.truthy() ? integer_in(document, "_seq_no", arena_) : -1,
                         integer_in(document, "_primary_term", arena_)});
    }
    if (entries.size() == ids.size()) return entries;
    first_version_ = 0;
    return unavailable("{}: its index of versions, {}, cannot be read", name_, path_.substr(1));
  }

  // Only the entries of documents that are there have a `key`, by which a scan finds them.
  Status swap(std::span<Entry> entries, bool of_documents, const std::stop_token& cancel) {
    if (entries.empty()) return {};
    std::string body;
    const std::string deleted = fmt::format(R"(,"deleted_ms":{})", Clock::system().epoch_ms());
    for (const Entry& entry : entries) {
      const std::string id = as_string(entry.id);
      body += entry.sequence < 0
                  ? fmt::format(R"({{"create":{{"_id":{}}}}})", id)
                  : fmt::format(R"({{"index":{{"_id":{},"if_seq_no":{},"if_primary_term":{}}}}})", id,
                                entry.sequence, entry.term);
      const std::string mark = stamps_a_delete(entry.stamp) ? deleted : ",\"key\":" + id;
      body += fmt::format("\n{{\"stamp\":\"{}\"{}}}\n", entry.stamp, of_documents ? mark : "");
    }
    const Value result = WEIR_TRY(request("POST", "/_bulk?filter_path=errors,items.*._seq_no", body, cancel));
    const std::span<const Value> items = elements_in(result, "items", arena_);
    if (member_of(result, "errors", arena_).truthy() || items.size() != entries.size())
      return unavailable("{}: another writer changed the same keys, or {} is not writable", name_,
                         path_.substr(1));
    for (auto item = items.begin(); Entry& entry : entries)
      entry.sequence =
          integer_in(member_of(*item++, entry.sequence < 0 ? "create" : "index", arena_), "_seq_no", arena_);
    return {};
  }

  // An entry without a message is deleted, at a version just above that of its own document.
  Status write_documents(std::span<const Entry> entries, const std::stop_token& cancel) {
    std::vector<Message> messages(entries.size());
    std::vector<Message*> all;
    Buffer lines;
    for (const Entry& entry : entries) {
      const bool deletes = entry.message == nullptr || stamps_a_delete(entry.stamp);
      lines.clear();
      write_bulk_action(deletes ? "delete" : "index", entry.id,
                        first_version_ + (2 * entry.sequence) + (deletes ? 1 : 0), lines);
      const std::string_view unguarded = deletes ? "" : entry.message->body.value_or("");
      lines.append(unguarded.substr(unguarded.find('\n') + 1));
      Message& message = messages[all.size()] = {.key = entry.id, .body = arena_.copy(lines.view())};
      all.push_back(&message);
    }
    WEIR_TRY(sink_.write(all, cancel));
    for (size_t index = 0; index < entries.size(); ++index) {
      if (!messages[index].reason) continue;
      if (entries[index].message == nullptr) return fatal("{}: {}", name_, *messages[index].reason);
      entries[index].message->refuse(*messages[index].reason);
    }
    return {};
  }

  Status forget_old_deletes(const std::stop_token& cancel) {
    const int64_t now_ms = Clock::system().epoch_ms();
    if (now_ms < next_forgetting_ms_) return {};
    const std::string query = fmt::format(
        R"({{"size":10000,"_source":false,"seq_no_primary_term":true,"query":{{"range":{{"deleted_ms":{{"lt":{}}}}}}}}})",
        now_ms - memory_ms_);
    const Value found = WEIR_TRY(request("POST", "/_search", query, cancel));
    std::string body;
    for (const Value hit : elements_in(member_of(found, "hits", arena_), "hits", arena_)) {
      body += fmt::format(R"({{"delete":{{"_id":{},"if_seq_no":{},"if_primary_term":{}}}}})",
                          as_string(text_in(hit, "_id", arena_)), integer_in(hit, "_seq_no", arena_),
                          integer_in(hit, "_primary_term", arena_));
      body += '\n';
    }
    if (!body.empty()) WEIR_TRY(request("POST", "/_bulk?filter_path=errors", body, cancel));
    next_forgetting_ms_ = now_ms + 1000;
    return {};
  }

  Sink& sink_;
  http::Client client_;
  std::string name_;
  std::string path_;
  int64_t memory_ms_;
  int64_t next_forgetting_ms_ = 0;
  uint64_t first_version_ = 0;
  Arena arena_;
};

}  // namespace

void write_bulk_action(std::string_view action, std::string_view id, std::optional<uint64_t> version,
                       Buffer& out) {
  out.append("{\"");
  out.append(action);
  out.append(R"(":{"_id":")");
  escape_json(id, out);
  out.push_back('"');
  if (version) {
    out.append(R"(,"version_type":"external_gte","version":)");
    out.append(fmt::format_int(*version).c_str());
  }
  out.append("}}\n");
}

std::unique_ptr<Ledger> opensearch_ledger(Sink& sink, const IndexOptions& index, const GuardedTarget& target,
                                          std::string name) {
  return std::make_unique<OpenSearchLedger>(sink, index, target, std::move(name));
}

}  // namespace weir::connectors
