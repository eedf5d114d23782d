#include <snappy.h>

#include <algorithm>
#include <map>

#include "clients/http/uri.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/request_sink.hpp"
#include "formats/telemetry/protobuf.hpp"
#include "formats/telemetry/records.hpp"
#include "formats/telemetry/times.hpp"

namespace weir::connectors {
namespace {

namespace protobuf = formats::protobuf;
namespace telemetry = formats::telemetry;

using Labels = std::map<std::string, std::string_view>;  // the protocol wants them sorted

// "process.cpu.time" becomes "process_cpu_time". Only a metric's name may hold a colon.
std::string legal_name(std::string_view name, bool of_metric) {
  std::string legal(name);
  std::ranges::replace_if(
      legal, [&](unsigned char c) { return std::isalnum(c) == 0 && (c != ':' || !of_metric); }, '_');
  return legal.empty() || std::isdigit(legal.front()) != 0 ? "_" + legal : legal;
}

Labels labels_of(Value record, Arena& scratch) {
  Labels labels;
  if (const Value given = record.get("labels", scratch); given.is(Kind::object)) {
    for (const Member& label : given.members(scratch))
      labels[legal_name(label.name(), false)] = telemetry::text_of(label.value, scratch);
  }
  for (const char* name : {"host", "service"})
    labels.try_emplace(name, telemetry::text_of(record.get(name, scratch), scratch));
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

// One `timeseries` field of a WriteRequest, with one sample. Joined together, these are the request.
Result<std::string> encode_series(Value record, Arena& scratch) {
  const std::string_view name = telemetry::text_of(telemetry::member_of(record, "name", scratch), scratch);
  if (name.empty()) return bad_record("a sample needs a name");
  const Value value = telemetry::number_of(record.get("value", scratch), scratch);
  if (!value.present()) return bad_record("a sample needs a value that is a number");
  const auto time_us = telemetry::microseconds_of(record.get("timestamp", scratch), scratch);
  if (!time_us) return bad_record("a sample needs a timestamp: an epoch number or ISO 8601");

  const std::string metric = legal_name(name, true);
  Labels labels = labels_of(record, scratch);
  labels["__name__"] = metric;
  std::string series;
  std::string part;
  for (const auto& [label, text] : labels) {
    protobuf::write_bytes(1, label, part);
    protobuf::write_bytes(2, text, part);
    protobuf::write_bytes(1, part, series);
    part.clear();
  }
  protobuf::write_double(1, value.as_double(), part);
  protobuf::write_integer(2, *time_us / 1000, part);
  protobuf::write_bytes(2, part, series);
  part.clear();
  protobuf::write_bytes(1, series, part);
  return part;
}

class RemoteWriteSink final : public RequestSink {
 public:
  RemoteWriteSink(const config::Url& url, const http::ClientSettings& client)
      : RequestSink(url, client),
        target_(url.path.empty() && url.query.empty() ? "/api/v1/write" : http::target_of(url.text)) {}

 private:
  Result<Message> encode_row(const Row& row, Arena& arena) const override {
    const std::string series = WEIR_TRY(encode_series(row.body, config::fresh_scratch()));
    return Message{.row = &row, .body = arena.copy(std::string_view(series))};
  }

  Status send(Messages messages, const std::stop_token& cancel) override {
    std::string request;
    for (const Message* message : messages) request += *message->body;
    std::string compressed;
    snappy::Compress(request.data(), request.size(), &compressed);
    const http::Incoming& response = *WEIR_TRY(exchange({"POST", target_, {}, compressed}, cancel));
    if (is_success(response.status)) return {};
    const bool refused = blames_the_request(response.status);
    return Failure({refused ? ErrorKind::bad_record : ErrorKind::unavailable, describe(response)});
  }

  std::string target_;
};

class RemoteWriteSpec final : public config::SinkSpec {
 public:
  RemoteWriteSpec() { limits.batch_size = 2000; }

  void declare(config::Options& options) override { remote_.declare(options); }

  Status prepare() override {
    client_ = WEIR_TRY(remote_.settings_for(url));
    add_default_field(client_, "Content-Type", "application/x-protobuf");
    add_default_field(client_, "Content-Encoding", "snappy");
    add_default_field(client_, "X-Prometheus-Remote-Write-Version", "0.1.0");
    return {};
  }

  Result<std::unique_ptr<Sink>> open(const Context& /*context*/) const override {
    return std::make_unique<RemoteWriteSink>(url, client_);
  }

 private:
  RemoteOptions remote_;
  http::ClientSettings client_;
};

const bool registered = config::Registry<config::SinkSpec>::add<RemoteWriteSpec>(
    {"prometheus", "prometheus+https"},
    "Sends samples by Prometheus remote-write, to `prometheus://HOST:PORT/api/v1/write`. A record has "
    "`timestamp`, `name` and `value`; `host`, `service` and the members of `labels` become labels.");

}  // namespace
}  // namespace weir::connectors
