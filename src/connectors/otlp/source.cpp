#include <algorithm>

#include "base/text.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/handover.hpp"
#include "connectors/http/listening.hpp"
#include "connectors/http/remote.hpp"
#include "formats/telemetry/otlp.hpp"
#include "formats/telemetry/protobuf.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

namespace telemetry = formats::telemetry;
using http::Incoming;
using http::Reply;
using telemetry::Signal;

constexpr uint16_t default_port = 4318;
constexpr std::string_view protobuf_type = "application/x-protobuf";

/// What a request holds, and so how it is answered.
struct Export {
  Signal signal;
  bool protobuf;
};

std::optional<Signal> signal_of(const Incoming& request) {
  constexpr std::string_view prefix = "/v1/";
  const std::string_view path = http::path_of(request);
  return path.starts_with(prefix) ? telemetry::signal_named(path.substr(prefix.size())) : std::nullopt;
}

bool has_type(const Incoming& request, std::string_view type) {
  return to_lower(http::find(request.fields, "content-type").value_or("")).starts_with(type);
}

Status read_records(Batch& batch, Export what, std::string_view body, telemetry::Emit emit) try {
  if (what.protobuf) return telemetry::read_otlp_protobuf(what.signal, body, batch.arena(), emit);
  const Value request = WEIR_TRY(JsonReader(batch.input(), batch.arena()).read(trim(body)));
  if (telemetry::read_otlp_json(request, batch.arena(), emit)) return {};
  if (request.is(Kind::object) && request.size(batch.arena()) == 0) return {};
  return bad_record("the body is not an OTLP export request");
} catch (const LimitExceeded& limit) {
  return bad_record("{}; send smaller batches", limit.what());
}

// A record can take two bytes in a request, and takes hundreds here.
void check_limits(Batch& batch, size_t records) {
  constexpr size_t most_bytes = size_t{256} << 20;
  if (records > max_events_in_a_request)
    throw LimitExceeded("the request holds more than the limit of " +
                        counted(max_events_in_a_request, "record"));
  if (batch.arena().size() > most_bytes)
    throw LimitExceeded(
        fmt::format("the request's records take more than the limit of {} MiB", most_bytes >> 20));
}

void decode(Batch& batch, Export what, const Origin* origin) {
  const std::string_view body = batch.input().view().substr(0, batch.input().size() - 1);
  size_t records = 0;
  const Status status = read_records(batch, what, body, [&](Signal signal, Value record) {
    check_limits(batch, ++records);
    if (signal == what.signal) batch.rows.push_back(batch.make_row(record, {}, origin, batch.records() + 1));
  });
  if (status) return;
  batch.rows.clear();
  batch.refuse(batch.make_row(Value::bytes(body), body, origin, 0), status.error().message);
}

// An export response, which has a `partial_success` if any record was rejected.
std::string response(Export what, std::span<const Rejection> rejections) {
  if (rejections.empty()) return what.protobuf ? "" : "{}";
  const std::string reason = redact(rejections.front().reason);
  if (!what.protobuf) {
    constexpr std::array counts{"rejectedSpans", "rejectedDataPoints", "rejectedLogRecords"};
    return fmt::format(R"({{"partialSuccess":{{"{}":"{}","errorMessage":{}}}}})",
                       counts[std::to_underlying(what.signal)], rejections.size(),
                       to_json(Value::string_or_bytes(reason)));
  }
  std::string partial;
  formats::protobuf::write_integer(1, rejections.size(), partial);
  formats::protobuf::write_bytes(2, reason, partial);
  std::string whole;
  formats::protobuf::write_bytes(1, partial, whole);
  return whole;
}

// Exporters look for the reason in a google.rpc.Status, encoded as their request was.
Reply as_status(Reply error, bool protobuf) {
  if (protobuf) {
    error.body.clear();
    error.content_type = protobuf_type;
    formats::protobuf::write_bytes(2, error.reason, error.body);
  } else {
    error.body = fmt::format(R"({{"message":{}}})", to_json(Value::string_or_bytes(error.reason)));
  }
  return error;
}

Reply failure(Export what, int status, std::string_view reason) {
  return as_status(Reply::error(status, reason), what.protobuf);
}

// Exporters drop a batch after any status but 429, 502, 503 and 504.
Reply reply_for(Export what, const Outcome& outcome) {
  if (!outcome.settled) return failure(what, 503, "the records were not delivered; send them again");
  const auto whole_request = std::ranges::find(outcome.rejections, 0, &Rejection::position);
  if (whole_request != outcome.rejections.end()) return failure(what, 400, whole_request->reason);
  return {.body = response(what, outcome.rejections),
          .content_type = what.protobuf ? protobuf_type : "application/json"};
}

class OtlpListener final : public Source, private http::Service {
 public:
  OtlpListener(std::string name, Secret token, std::unique_ptr<http::Server> server)
      : name_(std::move(name)), token_(std::move(token)), listening_(std::move(server)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    listening_.run(*this, inlet, stop, [] {});
    return {};
  }

  Status close(const std::stop_token& /*deadline*/) override {
    listening_.close();
    return {};
  }

 private:
  std::optional<Reply> screen(const Incoming& request) override {
    if (auto refusal = demand_token(request, token_)) return refusal;
    if (!signal_of(request)) return Reply::error(404, "OTLP goes to /v1/traces, /v1/metrics or /v1/logs");
    if (request.method != "POST") return Reply::error(405, "send OTLP with POST", {"Allow", "POST"});
    if (!has_type(request, protobuf_type) && !has_type(request, "application/json"))
      return Reply::error(415, "the Content-Type must be application/x-protobuf or application/json");
    return std::nullopt;
  }

  Reply reword(const Incoming& request, Reply error) override {
    return as_status(std::move(error), has_type(request, protobuf_type));
  }

  void serve(const Incoming& request, http::Ticket ticket) override {
    if (auto refusal = take(request, ticket)) listening_.server().reply(ticket, std::move(*refusal));
  }

  std::optional<Reply> take(const Incoming& request, http::Ticket ticket) {
    const Export what{*signal_of(request), has_type(request, protobuf_type)};
    Inlet* inlet = listening_.inlet();
    if (inlet == nullptr) return failure(what, 503, "the pipeline is stopping");
    if (http::find(request.fields, test_run_header))
      return failure(what, 409, "an OTLP listener takes no test records");
    if (!inlet->wait_for_room(Duration::zero())) return failure(what, 503, "the pipeline is full");

    Batch batch;
    batch.input().reserve(request.body.size() + 2);
    batch.input().append(request.body.view());
    batch.input().push_back('\n');
    batch.input().terminate();
    ObjectBuilder details(batch.arena(), 1);
    details.set("signal", Value::plain_string(telemetry::signal_name(what.signal)));
    const Origin* origin = batch.add_origin({name_, "record", details.finish()});
    batch.decode = [what, origin](Batch& own) { decode(own, what, origin); };
    batch.ack = listening_.acknowledgement([this, ticket, what](const Outcome& outcome) {
      listening_.server().reply(ticket, reply_for(what, outcome));
    });
    inlet->push(std::move(batch));
    return std::nullopt;
  }

  std::string name_;
  Secret token_;
  Listening listening_;
};

class OtlpSourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    options.add("max_body_size", max_body_size_, "The largest request, as sent and once decompressed.");
    options.add("token", token_, "Senders must give it in `Authorization: Bearer`.");
    options.add("tls", tls_, "Certificates, for `otlp+https`.");
  }

  Status prepare() override {
    if (url.path.size() > 1) return url.node.error("an OTLP listener has its own paths; give only HOST:PORT");
    if (uses_tls(url) != tls_.given()) return url.node.error("`tls` and the scheme otlp+https go together");
    server_ = {.address = WEIR_TRY(address_of(url, default_port)), .max_body_bytes = max_body_size_.bytes};
    if (uses_tls(url)) server_.tls = WEIR_TRY(tls_.for_server());
    return {};
  }

  bool bounded() const override { return false; }
  bool answers_senders() const override { return true; }

  Result<Value> parse_again(const Record& /*record*/, Arena& /*arena*/) const override {
    return bad_record(
        "it cannot be replayed, since it is a whole OTLP request, whose sender was answered 400");
  }

  Result<std::unique_ptr<Source>> open(const Context& /*context*/) const override {
    return std::make_unique<OtlpListener>(url.shown, Secret(std::string(trim(token_.reveal()))),
                                          WEIR_TRY(Handover::listen(server_)));
  }

 private:
  ByteSize max_body_size_{http::ServerSettings{}.max_body_bytes};
  Secret token_;
  net::TlsOptions tls_;
  http::ServerSettings server_;
};

const bool registered = config::Registry<config::SourceSpec>::add<OtlpSourceSpec>(
    {"otlp", "otlp+https"},
    "Listens for OTLP over HTTP, as protobuf or JSON, at `otlp://HOST:PORT`. Each span, sample and log line "
    "becomes one flat record, and `$meta.signal` is `traces`, `metrics` or `logs`.");

}  // namespace
}  // namespace weir::connectors
