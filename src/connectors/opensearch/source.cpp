#include "base/text.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/opensearch/index.hpp"
#include "connectors/opensearch/twin.hpp"
#include "connectors/twins/twin_source.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

// It scrolls, because that is the one way to read a fixed view of an index that both products share.

namespace weir::connectors {
namespace {

constexpr std::string_view keep_view_for = "30m";

struct OpenSearchSourceSpec final : config::SourceSpec {
  void declare(config::Options& options) override {
    options.add("query", query,
                "Which documents to read: the search DSL's `query` object, as JSON in quotes.");
    options.add("page_size", page_size, "How many documents to ask for at once.").at_least(1);
    index.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(index.prepare(url));
    Arena arena;
    const Result<Value> parsed = parse_json(query, arena);
    if (!parsed || !parsed->is(Kind::object))
      return url.node.error(R"(query must be a JSON object, such as '{{"term": {{"paid": true}}}}')");
    add_default_field(index.client, "Content-Type", "application/json");
    twin = WEIR_TRY(opensearch_twin_spec(*this));
    if (is_index_pattern(url)) {  // it may take in twins
      query = fmt::format(R"({{"bool":{{"filter":{},"must_not":{{"exists":{{"field":"{}"}}}}}}}})", query,
                          test_run_header);
    }
    return {};
  }

  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override;

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return opensearch_twins(*this, lane);
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (twin == nullptr) return nullptr;
    return polling_twin([this, &context] { return twin->open(context); }, context);
  }

  std::string query = R"({"match_all": {}})";
  size_t page_size = 2000;
  IndexOptions index;
  std::shared_ptr<const OpenSearchSourceSpec> twin;
};

class OpenSearchSource final : public Source {
 public:
  explicit OpenSearchSource(const OpenSearchSourceSpec& spec) : spec_(spec), client_(spec.index.client) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    const Status status = read_all(inlet, stop);
    if (status || stop.stop_requested()) return {};
    end_scroll(stop);
    if (done_ == 0) return within(spec_.url.shown, status.error());
    // A lost page cannot be asked for again, and starting over would repeat documents.
    return fatal("{}: {}; the read cannot resume after {}, so run it again", spec_.url.shown,
                 status.error().message, counted(done_, "document"));
  }

  Status close(const std::stop_token& deadline) override {
    end_scroll(deadline);
    return {};
  }

 private:
  Status read_all(Inlet& inlet, const std::stop_token& stop) {
    WEIR_TRY(retry_after_.wait(stop));
    // A search misses the last second's writes until this. A reader without the right to ask goes on anyway.
    WEIR_TRY(client_.send({.method = "POST", .target = "/" + spec_.index.name + "/_refresh"}, stop));
    std::optional<int64_t> total;
    while (!stop.stop_requested() && (!total || done_ < *total)) {
      if (!inlet.wait_for_room(std::chrono::seconds(1))) continue;
      Batch batch;
      Arena& arena = batch.arena();
      const Value hits = WEIR_TRY(next_page(arena, stop));
      if (!total) {
        total = integer_in(member_of(hits, "total", arena), "value", arena);
        inlet.ready();
      }
      const Value documents = member_of(hits, "hits", arena);
      if (!documents.is(Kind::array) || documents.size(arena) == 0)
        return done_ < *total ? unavailable("the scroll ended after {} of {} documents", done_, *total)
                              : Status();
      for (const Value hit : documents.elements(arena)) WEIR_TRY(add_row(hit, ++done_, batch));
      inlet.push(std::move(batch));
      inlet.set_progress(done_, *total);
    }
    return {};
  }

  Result<Value> next_page(Arena& arena, const std::stop_token& stop) {
    const bool first = scroll_id_.empty();
    // No `filter_path`: the cluster would then write each document anew, and round its numbers.
    const std::string target =
        fmt::format("/{}?scroll={}", first ? spec_.index.name + "/_search" : "_search/scroll", keep_view_for);
    const std::string body =
        first ? fmt::format(R"({{"size":{},"sort":["_doc"],"query":{}}})", spec_.page_size, spec_.query)
              : scroll_body();
    const auto sent = client_.send({.method = "POST", .target = target, .body = body}, stop);
    if (!sent && sent.error().kind == ErrorKind::bad_record)
      return fatal("{}; lower page_size", sent.error().message);
    const http::Incoming& response = *WEIR_TRY(sent);
    if (first && (response.status == 404 || blames_the_request(response.status)))
      return fatal("{}", describe(response));
    const Value page = parse_json(response.body.view(), arena).value_or(Value());
    const Value hits = member_of(page, "hits", arena);
    if (!is_success(response.status) || !hits.present()) {
      retry_after_.note(response);
      return unavailable("{}", describe(response));
    }
    scroll_id_ = text_in(page, "_scroll_id", arena);
    if (member_of(page, "timed_out", arena).truthy() ||
        integer_in(member_of(page, "_shards", arena), "failed", arena) > 0) {
      return unavailable("some of the index's shards did not answer");
    }
    return hits;
  }

  Status add_row(Value hit, int64_t position, Batch& batch) const {
    Arena& arena = batch.arena();
    const Value source = member_of(hit, "_source", arena);
    if (!source.present()) return fatal("the index does not keep its documents' _source");
    const std::string_view index = text_in(hit, "_index", arena);
    const Origin* origin = batch.rows.empty() ? nullptr : batch.rows.back().record->origin;
    if (origin == nullptr || origin->name != index) {
      ObjectBuilder details(arena, 1);
      details.set("index", Value::string(index));
      origin = batch.add_origin({index, "document", details.finish()});
    }
    const Envelope* envelope = arena.make(Envelope{.key = text_in(hit, "_id", arena)});
    batch.rows.push_back(
        batch.make_row(source, source.compact_source().value_or(""), origin, position, envelope));
    return {};
  }

  std::string scroll_body() const {
    return fmt::format(R"({{"scroll_id":{}}})", to_json(Value::string(scroll_id_)));
  }

  // If this fails, the view expires by itself.
  void end_scroll(const std::stop_token& stop) {
    if (scroll_id_.empty()) return;
    std::ignore =
        client_.send({.method = "DELETE", .target = "/_search/scroll", .body = scroll_body()}, stop);
    scroll_id_.clear();
  }

  const OpenSearchSourceSpec& spec_;
  http::Client client_;
  RetryAfter retry_after_;
  int64_t done_ = 0;
  std::string scroll_id_;
};

Result<std::unique_ptr<Source>> OpenSearchSourceSpec::open(const Context& /*context*/) const {
  return std::make_unique<OpenSearchSource>(*this);
}

const bool registered = config::Registry<config::SourceSpec>::add<OpenSearchSourceSpec>(
    {"opensearch", "opensearch+https", "elasticsearch", "elasticsearch+https"},
    "Reads an index, alias or pattern once through, as it was at the start. Each document's `_id` is its "
    "key.");

}  // namespace
}  // namespace weir::connectors
