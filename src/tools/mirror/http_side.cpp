#include <algorithm>
#include <array>

#include "clients/http/uri.hpp"
#include "config/endpoint.hpp"
#include "connectors/http/remote.hpp"
#include "connectors/http/target.hpp"
#include "connectors/http/twin.hpp"
#include "formats/message_format.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/stamps.hpp"
#include "tools/mirror/side.hpp"

namespace weir::tools::mirror {
namespace {

using pipeline::Handling;

// Headers that tell of the server or the moment, and not of the event.
constexpr std::array<std::string_view, 2> incidental_headers{"date", "server"};

struct Service final : config::EndpointSpec {
  void declare(config::Options& options) override {
    options.add("method", method, "The requests' method. The default is a recorded request's own, or `POST`.")
        .one_of({"POST", "PUT", "PATCH", "DELETE", "GET"});
    target.declare(options);
    format_options.declare(options);
    remote.declare(options);
    options.add("in_flight", in_flight, "How many requests may be under way at once.").at_least(1);
    options.add(
        "map", map,
        "Makes an outcome of a response's body, with its `$headers`, and its code in `$meta.status`.");
    connectors::declare_twin(options, *this);
  }

  Status prepare() override {
    WEIR_TRY(target.prepare(url));
    format = WEIR_TRY(format_options.make(url.node));
    client = WEIR_TRY(remote.settings_for(url));
    twin = WEIR_TRY(connectors::http_twin_spec(*this));
    return {};
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane&) const override {
    return connectors::http_twins(*this, twin.get());
  }

  std::string method;
  connectors::Target target;
  formats::MessageFormatOptions format_options;
  connectors::RemoteOptions remote;
  size_t in_flight = 1;
  config::Expression map;

  std::shared_ptr<const formats::MessageFormat> format;
  http::ClientSettings client;
  std::shared_ptr<const Service> twin;
};

class HttpSide final : public Side {
 public:
  HttpSide(const Service& service, const Lane& lane)
      : service_(service), settings_(connectors::naming_the_run(service.client, lane)), client_(settings_) {}

  Result<Handlings> replay(const Replay& replay, const std::stop_token& cancel) override {
    replay_ = &replay;
    cancel_ = cancel;
    handlings_.assign(replay.events.size(), {});
    next_ = 0;
    responses_ = 0;
    for (size_t i = 0; i < std::min(service_.in_flight, replay.events.size()); ++i) start_next();
    client_.wait(cancel);
    if (cancel.stop_requested()) return fatal("interrupted");
    WEIR_TRY(result_);
    if (responses_ == 0 && !unreachable_.empty()) return fatal("{}: {}", service_.url.shown, unreachable_);
    return std::move(handlings_);
  }

 private:
  void start_next() {
    while (next_ < handlings_.size() && result_ && !cancel_.stop_requested()) {
      const size_t index = next_++;
      const Status started = start(index);
      if (started) return;
      result_ = fatal("no request can be made of {}: {}", describe(*replay_->events[index].record),
                      started.error().message);
    }
  }

  Status start(size_t index) {
    const Row& event = replay_->events[index];
    Arena& scratch = config::fresh_scratch();
    const std::string sequence = std::to_string(replay_->first_sequence + index);
    const std::string time = std::to_string(Clock::system().epoch_ms());
    std::vector<http::Field> fields{{test_sequence_header, sequence}, {test_time_header, time}};
    http::Request request{.method = service_.method.empty() ? std::string_view("POST") : service_.method,
                          .target = WEIR_TRY(service_.target.of(event, scratch, scratch))};
    const Value variables = event.envelope->variables;
    if (const Value recorded = variables.present() ? variables.get("request", scratch) : Value();
        recorded.present())
      WEIR_TRY(follow_recording(recorded, *event.envelope, request, fields, scratch));
    body_.clear();
    if (event.body.present() && request.method != "GET") {
      WEIR_TRY(service_.format->encode(event, body_, scratch));
      if (!is_set("content-type") && !http::find(fields, "content-type"))
        fields.push_back({"Content-Type", service_.format->content_type()});
    }
    request.fields = fields;
    request.body = body_.view();
    client_.start(request, [this, index, started = Clock::system().now()](Result<http::Incoming*> response) {
      finish(handlings_[index], response, Clock::system().now() - started);
      start_next();
    });
    return {};
  }

  // A recorded request keeps its method and headers, and its path and query unless the plan gives a path.
  Status follow_recording(Value recorded, const Envelope& envelope, http::Request& request,
                          std::vector<http::Field>& fields, Arena& scratch) const {
    const std::string_view method = recorded.get("method", scratch).text(scratch);
    if (!http::is_field_name(method)) return bad_record("its recorded method is not one");
    if (service_.method.empty()) request.method = method;
    if (request.target == "/") request.target = WEIR_TRY(connectors::recorded_target(recorded, scratch));
    for (const auto& [name, value] : envelope.headers) {
      if (value && http::is_field_name(name) && http::is_field_value(*value) &&
          !http::is_transport_field(name) && !pipeline::is_stamp(name) && !is_set(name)) {
        fields.push_back({name, *value});
      }
    }
    return {};
  }

  bool is_set(std::string_view header) const {
    return std::ranges::any_of(settings_.fields,
                               [&](const auto& field) { return equals_ignoring_case(field.first, header); });
  }

  void finish(Handling& handling, const Result<http::Incoming*>& response, Duration elapsed) {
    handling.seconds = to_seconds(elapsed);
    if (response) {
      ++responses_;
      if (Status read = read_response(**response, handling); !read)
        result_ = fatal("the map of {} failed: {}", service_.url.shown, read.error().message);
    } else if (elapsed >= settings_.timeout) {
      handling.timed_out = true;
    } else {
      unreachable_ = response.error().message;
      handling = {.status = "no response", .failed = true, .answers = 1};
    }
  }

  Status read_response(const http::Incoming& response, Handling& handling) const {
    Arena& scratch = config::fresh_scratch();
    std::vector<Header> headers;
    for (const auto& [name, value] : response.fields) {
      if (!http::is_transport_field(name) && !std::ranges::contains(incidental_headers, to_lower(name)))
        headers.push_back({name, value});
    }
    const std::string_view text = response.body.view();
    const Envelope envelope{.headers = headers};
    const Origin origin{service_.url.shown, "status"};
    const Record record{text, &origin, response.status, 0};
    const Row row{parse_scratch_json(text, scratch).value_or(Value::string_or_bytes(text)), &record,
                  &envelope};
    if (service_.map) {
      Status added;
      WEIR_TRY(service_.map.run(row, scratch, [&](Value outcome) {
        if (added) added = handling.add(outcome, scratch);
      }));
      return added;
    }
    handling.status = std::to_string(response.status);
    handling.failed = response.status >= 400;
    handling.answers = 1;
    handling.add_output({}, row, std::nullopt, scratch);
    return {};
  }

  const Service& service_;
  const http::ClientSettings settings_;
  http::Client client_;
  Buffer body_;

  const Replay* replay_ = nullptr;
  std::stop_token cancel_;
  Handlings handlings_;
  size_t next_ = 0;
  size_t responses_ = 0;
  std::string unreachable_;
  Status result_;
};

class HttpSideSpec final : public SideSpec {
 public:
  void declare(config::Options& options) override {
    options.add("url", url_, "An HTTP service's address in production. Requests go to its `twin`.");
    service_.declare(options);
  }

  Status prepare(const config::Node& node, config::Scope& /*scope*/) override {
    service_.url = WEIR_TRY(config::endpoint_url(node));
    if (service_.url.scheme != "http" && service_.url.scheme != "https")
      return service_.url.node.error("`url` is for an HTTP service; for a topic or table, write `send`");
    WEIR_TRY(service_.prepare());
    if (service_.twin != nullptr) return {};
    return node.error(
        "an HTTP side needs a `twin`, because a replayed order could be charged again: the URL of a test "
        "instance, or `header` if the service honours load-test-id");
  }

  Result<std::unique_ptr<Side>> open(const SideContext& context) const override {
    return std::make_unique<HttpSide>(*service_.twin, context.lane);
  }

  std::vector<const config::EndpointSpec*> twinned() const override { return {&service_}; }

 private:
  std::string url_;
  Service service_;
};

}  // namespace

std::unique_ptr<SideSpec> http_side() { return std::make_unique<HttpSideSpec>(); }

}  // namespace weir::tools::mirror
