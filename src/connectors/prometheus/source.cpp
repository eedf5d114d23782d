#include <cmath>

#include "clients/http/content_encoding.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/poller.hpp"
#include "connectors/http/remote.hpp"
#include "formats/telemetry/exposition.hpp"

namespace weir::connectors {
namespace {

namespace telemetry = formats::telemetry;

class ScrapedLines final : public formats::MessageFormat {
 public:
  explicit ScrapedLines(std::string host) : host_(std::move(host)) {}

  void decode(Batch& batch) const override {
    telemetry::Sample defaults{.time_us = Clock::system().epoch_ms() * 1000};
    defaults.reporter.host = batch.arena().copy(std::string_view(host_));
    telemetry::ExpositionReader reader(defaults, batch.arena());
    formats::decode_rows(batch, [&](std::string_view line) -> Result<Value> {
      const std::optional<telemetry::Sample> sample = WEIR_TRY(reader.read(line));
      // JSON has no NaN, which is how a page says that it has no value.
      return sample && std::isfinite(sample->value) ? sample->record(batch.arena()) : Value();
    });
    std::erase_if(batch.rows, [](const Row& row) { return !row.body.present(); });
  }

  Status encode(const Row& /*row*/, Buffer& /*out*/, Arena& /*scratch*/) const override {
    return fatal("a scraped page is only read");
  }

  std::string_view content_type() const override { return "text/plain; version=0.0.4"; }

 private:
  std::string host_;
};

class PrometheusSourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    options.add("every", every_, "How often the page is fetched.");
    options.add("host", host_, "The `host` of its samples. The default is the URL's host, without the port.");
    remote_.declare(options);
  }

  Status prepare() override {
    const std::string plain = (uses_tls(url) ? "https" : "http") + url.text.substr(url.text.find(':'));
    config::Node address = url.node;
    address.text = url.path.empty() && url.query.empty() ? plain + "/metrics" : plain;
    poller_.url = WEIR_TRY(config::Url::parse(address));
    poller_.client = WEIR_TRY(remote_.settings_for(poller_.url));
    poller_.period = every_;
    poller_.format = std::make_shared<ScrapedLines>(host_.empty() ? poller_.client.address.host : host_);
    add_default_field(poller_.client, "Accept", poller_.format->content_type());
    add_default_field(poller_.client, "Accept-Encoding", http::known_encodings);
    return {};
  }

  bool bounded() const override { return false; }

  Result<std::unique_ptr<Source>> open(const Context& /*context*/) const override {
    return open_http_poller(poller_);
  }

 private:
  Duration every_ = std::chrono::seconds(1);
  std::string host_;
  RemoteOptions remote_;
  PollerSettings poller_;
};

const bool registered = config::Registry<config::SourceSpec>::add<PrometheusSourceSpec>(
    {"prometheus", "prometheus+https"},
    "Scrapes a page in Prometheus's text format, `prometheus://HOST:PORT/metrics`. Each sample becomes a "
    "record with `timestamp` (epoch microseconds), `host`, `name`, `value`, `counter` and `labels`.");

}  // namespace
}  // namespace weir::connectors
