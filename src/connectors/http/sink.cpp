#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/recorded_request.hpp"
#include "connectors/http/remote.hpp"
#include "connectors/http/request_sink.hpp"
#include "connectors/http/target.hpp"
#include "connectors/http/twin.hpp"
#include "connectors/twins/stamped.hpp"
#include "formats/message_format.hpp"
#include "record/concurrent_sink.hpp"

namespace weir::connectors {
namespace {

struct HttpSinkSpec final : config::SinkSpec {
  HttpSinkSpec() { limits.batch_size = 1; }

  void declare(config::Options& options) override {
    options.add("method", method, "The requests' method. `GET` and `DELETE` send no body.")
        .one_of({"POST", "PUT", "PATCH", "DELETE", "GET"});
    target.declare(options);
    format_options.declare(options);
    options.add("batch_as", batch_as, "How events share a request when `batch_size` is above 1.")
        .one_of({"lines", "array"});
    options.add("forward_headers", forward_headers, "The names of an event's own headers to send with it.");
    options.add("key", key, "Events with the same key keep their order when `in_flight` is above 1.");
    remote.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(target.prepare(url));
    format = WEIR_TRY(format_options.make(url.node));
    client = WEIR_TRY(remote.settings_for(url));
    const bool json = format->content_type() == "application/json";
    if (as_array() && !json) return url.node.error("batch_as: array needs the format json");
    if (batched() && !json && !format->content_type().starts_with("text/"))
      return url.node.error("events in this format cannot share a request, so batch_size must be 1");
    if (batched() && (!sends_body() || !forward_headers.empty()))
      return url.node.error("with {}, batch_size must be 1", sends_body() ? "forward_headers" : method);
    if (sends_body()) {
      const bool lines = json && batched() && !as_array();
      add_default_field(client, "Content-Type", lines ? "application/x-ndjson" : format->content_type());
    }
    WEIR_TRY(check_forwarded_headers());
    twin = WEIR_TRY(http_twin_spec(*this));
    return {};
  }

  Status check_forwarded_headers() const {
    for (const std::string& name : forward_headers) {
      const auto has_name = [&](const auto& field) { return equals_ignoring_case(field.first, name); };
      if (!http::is_field_name(name) || http::is_transport_field(name) ||
          std::ranges::any_of(client.fields, has_name)) {
        return url.node.error("\"{}\" cannot be forwarded: it is no header's name, or is set already", name);
      }
    }
    return {};
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override;
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override;
  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& /*lane*/) const override {
    return http_twins(*this, twin.get());
  }

  bool batched() const { return limits.batch_size > 1; }
  bool as_array() const { return batch_as == "array"; }
  bool sends_body() const { return method != "GET" && method != "DELETE"; }

  std::string method = "POST";
  Target target;
  formats::MessageFormatOptions format_options;
  std::string batch_as = "lines";
  std::vector<std::string> forward_headers;
  RemoteOptions remote;

  std::shared_ptr<const formats::MessageFormat> format;
  http::ClientSettings client;
  std::shared_ptr<const HttpSinkSpec> twin;
};

class HttpSink final : public RequestSink, public ConcurrentSink {
 public:
  explicit HttpSink(const HttpSinkSpec& spec)
      : RequestSink(spec.url, spec.client), spec_(spec), forwarded_(spec.forward_headers) {}

  // A request has one set of stamps, so in a test lane each event has its own.
  HttpSink(const HttpSinkSpec& twin, const Lane& lane)
      : RequestSink(twin.url, naming_the_run(twin.client, lane), 1),
        spec_(twin),
        forwarded_{std::string(test_time_header), std::string(test_sequence_header)} {
    for (const std::string& name : twin.forward_headers) {
      if (!std::ranges::contains(stamp_members, to_lower(name))) forwarded_.push_back(name);
    }
  }

  void start(const Message& message, Done done) override {
    const Message* const one = &message;
    http::Request request{spec_.method, message.target, {}, body_of({&one, 1})};
    const auto recorded = recorded_request(*message.row, config::fresh_scratch());
    const Status gathered = recorded ? gather_fields(*message.row->envelope) : Failure(recorded.error());
    if (!gathered) return done(gathered);
    if (*recorded) replay(**recorded, *message.row->envelope, request);
    request.fields = fields_;
    client().start(request, [done = std::move(done)](const Result<http::Incoming*>& response) mutable {
      if (!response) return done(Failure(response.error()));
      done(is_success((*response)->status) ? Status() : unavailable("{}", describe(**response)));
    });
  }

  void wait(Instant until, const std::stop_token& cancel) override { client().wait_for_any(until, cancel); }

 private:
  // What the sink's own options say comes first.
  void replay(const RecordedRequest& recorded, const Envelope& envelope, http::Request& request) {
    if (spec_.target.is_bare()) {
      request.method = recorded.method;
      request.target = recorded.target;
      if (request.method == "GET") request.body = {};
    }
    for (const auto& [name, value] : envelope.headers) {
      const auto same = [&](std::string_view other) { return equals_ignoring_case(name, other); };
      const bool is_set = same(test_run_header) || std::ranges::any_of(forwarded_, same) ||
                          std::ranges::any_of(spec_.client.fields | std::views::keys, same);
      if (value && !is_set && can_be_replayed({name, *value})) fields_.push_back({name, *value});
    }
  }

  Result<Message> encode_row(const Row& row, Arena& arena) const override {
    Arena& scratch = config::fresh_scratch();
    Message message{.row = &row, .target = WEIR_TRY(spec_.target.of(row, scratch, arena))};
    if (!spec_.sends_body() || (!row.body.present() && is_recorded_request(row, scratch))) return message;
    if (!row.body.present()) return bad_record("a tombstone has no body to {}; filter it out", spec_.method);
    thread_local Buffer body;
    body.clear();
    WEIR_TRY(spec_.format->encode(row, body, scratch));
    if (spec_.batched() && body.view().contains('\n'))
      return bad_record("the event holds a line end, so it cannot be one line of a batch");
    message.body = arena.copy(body.view());
    return message;
  }

  Status send(Messages messages, const std::stop_token& cancel) override {
    const Message& first = *messages.front();
    WEIR_TRY(gather_fields(*first.row->envelope));
    const http::Incoming& response =
        *WEIR_TRY(exchange({spec_.method, first.target, fields_, body_of(messages)}, cancel));
    if (is_success(response.status)) return {};
    // A path that one event made may be missing for that event alone, which must not block all the others.
    if (blames_the_request(response.status) || (response.status == 404 && spec_.target.has_computed_path()))
      return bad_record("{}", describe(response));
    return unavailable("{}", describe(response));
  }

  Status gather_fields(const Envelope& envelope) {
    fields_.clear();
    for (const std::string& name : forwarded_) {
      for (const Header& header : envelope.headers) {
        if (!header.value || !equals_ignoring_case(header.name, name)) continue;
        if (!http::is_field_value(*header.value))
          return bad_record("the header {} holds a line end or other control character", name);
        fields_.push_back({name, *header.value});
      }
    }
    return {};
  }

  std::string_view body_of(std::span<const Message* const> messages) {
    if (!spec_.batched() && !spec_.as_array()) return messages.front()->body.value_or("");
    body_.clear();
    if (spec_.as_array()) body_.push_back('[');
    for (const Message* message : messages) {
      body_.append(message->body.value_or(""));
      body_.push_back(spec_.as_array() ? ',' : '\n');
    }
    if (spec_.as_array()) body_.data()[body_.size() - 1] = ']';
    return body_.view();
  }

  const HttpSinkSpec& spec_;
  std::vector<std::string> forwarded_;
  std::vector<http::Field> fields_;
  Buffer body_;
};

Result<std::unique_ptr<Sink>> HttpSinkSpec::open(const Context& /*context*/) const {
  return std::make_unique<HttpSink>(*this);
}

Result<std::unique_ptr<Sink>> HttpSinkSpec::open_twin(const Context& context) const {
  if (twin == nullptr) return nullptr;
  return std::make_unique<HttpSink>(*twin, context.lane);
}

const bool registered = config::Registry<config::SinkSpec>::add<HttpSinkSpec>(
    {"http", "https"},
    "Sends each event in a request, or with `batch_size` several. An event that the server refuses with a "
    "4xx is dead-lettered; a server that is down, busy or refusing credentials is retried.");

}  // namespace
}  // namespace weir::connectors
