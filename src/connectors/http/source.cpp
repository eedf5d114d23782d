#include "base/text.hpp"
#include "clients/http/content_encoding.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/listener.hpp"
#include "connectors/http/poller.hpp"
#include "connectors/http/remote.hpp"
#include "connectors/http/twin.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_source.hpp"
#include "formats/message_batch.hpp"

namespace weir::connectors {
namespace {

constexpr size_t default_max_response_bytes = size_t{256} << 20;

class HttpSourceSpec final : public config::SourceSpec, public Replier {
 public:
  void declare(config::Options& options) override {
    options.add("poll", poll_,
                "Fetches the address instead of listening on it: `once`, or a period such as `30s`.");
    options.add(
        "reply", reply_,
        "A listener answers each request with what the steps make of it: a line of JSON for each result, "
        "or `null` if there is none. The pipeline then needs no `to`.");
    format_.declare(options);
    options.add(
        "max_body_size", max_body_size_,
        "The largest body, as sent and once decompressed. By default 16MiB for a request to a listener, "
        "and 256MiB for a fetched response.");
    options.add("max_connections", max_connections_, "How many senders a listener serves at once.")
        .at_least(1);
    options.add(
        "request_log", request_log_,
        "A file to which a listener appends a JSON line for each production event, with its request's "
        "method, path, query and headers, but no credentials. `weir record` can sample it.");
    options.add("keep_headers", keep_headers_,
                "Request headers that a listener keeps with each event although they hold credentials or "
                "describe the connection.");
    remote_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    twin_ = WEIR_TRY(http_twin_spec(*this));
    if (reply_ && twin_ != nullptr && named_twin != header_twin)
      return url.node.error("with reply, test requests come to the same address; write twin: header");
    const net::Address address = WEIR_TRY(address_of(url));
    const bool listens = !poll_ && (address.host == "localhost" || address.has_ip_address());
    return listens ? prepare_listener(address) : prepare_poller();
  }

  std::shared_ptr<const config::SinkSpec> reply_sink() const override {
    return listener_ && reply_ ? results_sink(listener_->results, url) : nullptr;
  }

  bool bounded() const override { return !listener_ && !poller_.period; }
  bool answers_senders() const override { return listener_.has_value(); }
  bool reads(std::string_view address) const override { return listener_ && address == url.shown; }

  Result<Value> parse_again(const Record& record, Arena& arena) const override {
    return formats::parse_message(listener_ ? listener_->format : poller_.format, record.bytes, arena);
  }

  Result<std::unique_ptr<Source>> open(const Context& /*context*/) const override {
    return listener_ ? open_http_listener(*listener_) : open_http_poller(poller_);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& /*lane*/) const override {
    return http_twins(*this, twin_.get());
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    // Production's listener takes the requests that carry the header.
    if (twin_ == nullptr || (listener_ && named_twin == header_twin)) return nullptr;
    if (twin_->listener_) return twin_->open(context);
    PollerSettings poller = twin_->poller_;
    poller.client = naming_the_run(poller.client, context.lane);
    if (poller.period) return lifting_stamps(open_http_poller(poller), context.lane);
    return polling_twin([poller] { return open_http_poller(poller); }, context);
  }

 private:
  Status prepare_listener(const net::Address& address) {
    constexpr std::string_view hint = "to fetch from the address instead, add poll: once";
    if (!remote_.headers.empty() || !remote_.user.empty() || !remote_.password.empty() || !url.user.empty() ||
        !url.password.empty() || !url.query.empty()) {
      return url.node.error("a listener takes no headers, user, password or query, only a token; {}", hint);
    }
    ListenerSettings& listener = listener_.emplace();
    listener.server = {.address = address, .max_connections = max_connections_, .timeout = remote_.timeout};
    listener.name = url.shown;
    listener.path = url.path;
    if (reply_) listener.results = std::make_shared<Results>();
    listener.request_log = request_log_;
    listener.token = Secret(std::string(trim(remote_.token.reveal())));
    listener.format = WEIR_TRY(format_.make(url.node));
    if (max_body_size_) listener.server.max_body_bytes = max_body_size_->bytes;
    for (const std::string& name : keep_headers_) listener.kept_headers.push_back(to_lower(name));
    if (uses_tls(url)) {
      const Result<net::TlsContext> context = remote_.tls.for_server();
      if (!context) return url.node.error("{}; {}", context.error().message, hint);
      listener.server.tls = *context;
    } else if (remote_.tls.given()) {
      return url.node.error("tls is given, so the URL must start with https://");
    }
    return {};
  }

  Status prepare_poller() {
    for (const auto& [name, given] : {std::pair{"keep_headers", !keep_headers_.empty()},
                                      {"reply", static_cast<bool>(reply_)},
                                      {"request_log", !request_log_.empty()}}) {
      if (given) return url.node.error("{} is for a listener, but this address is fetched", name);
    }
    poller_.url = url;
    poller_.client = WEIR_TRY(remote_.settings_for(url));
    poller_.format = WEIR_TRY(format_.make(url.node));
    poller_.client.max_body_bytes = max_body_size_ ? max_body_size_->bytes : default_max_response_bytes;
    add_default_field(poller_.client, "Accept-Encoding", http::known_encodings);
    if (!poll_ || equals_ignoring_case(*poll_, "once")) return {};
    const Result<Duration> period = parse_duration(*poll_);
    if (!period || *period == Duration::zero())
      return url.node.error("poll is once or a period such as 30s, not \"{}\"", *poll_);
    poller_.period = *period;
    return {};
  }

  std::optional<std::string> poll_;
  bool reply_ = false;
  formats::MessageFormatOptions format_;
  std::optional<ByteSize> max_body_size_;
  size_t max_connections_ = http::ServerSettings{}.max_connections;
  std::vector<std::string> keep_headers_;
  std::filesystem::path request_log_;
  RemoteOptions remote_;

  std::optional<ListenerSettings> listener_;
  PollerSettings poller_;
  std::shared_ptr<const HttpSourceSpec> twin_;
};

const bool registered = config::Registry<config::SourceSpec>::add<HttpSourceSpec>(
    {"http", "https"},
    "Listens for events, if the URL's host is `localhost` or an IP address, and answers each request once "
    "they are delivered. With `poll`, or any other host, it fetches the address instead. A listener requires "
    "`token` of its senders; a fetch sends it.");

}  // namespace
}  // namespace weir::connectors
