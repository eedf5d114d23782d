#include "connectors/http/poller.hpp"

#include "clients/http/uri.hpp"
#include "connectors/http/events.hpp"
#include "connectors/http/remote.hpp"
#include "formats/message_batch.hpp"
#include "record/edit.hpp"

namespace weir::connectors {
namespace {

constexpr int max_redirects = 10;

class HttpPoller final : public Source {
 public:
  explicit HttpPoller(PollerSettings settings) : settings_(std::move(settings)), client_(settings_.client) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    while (true) {
      const Instant started = Clock::system().now();
      const Result<http::Incoming*> response = fetch(stop);
      if (stop.stop_requested()) return {};
      if (!response) return within(settings_.url.shown, graded(response.error()));
      inlet.ready();
      push_events(**response, inlet, stop);
      if (!settings_.period || !sleep_for(started + *settings_.period - Clock::system().now(), stop))
        return {};
    }
  }

 private:
  // A response that will not do ends a single fetch. A later poll may well get a better one.
  Error graded(Error error) const {
    if (error.kind != ErrorKind::unavailable)
      error.kind = settings_.period ? ErrorKind::unavailable : ErrorKind::fatal;
    return error;
  }

  Result<http::Incoming*> fetch(const std::stop_token& stop) {
    WEIR_TRY(retry_after_.wait(stop));
    config::Url url = settings_.url;
    for (int redirects = 0; redirects <= max_redirects; ++redirects) {
      const std::string target = http::target_of(url.text);
      http::Incoming* response = WEIR_TRY(WEIR_TRY(client_for(url))->send({.target = target}, stop));
      if (is_success(response->status)) return response;
      const auto location = http::find(response->fields, "location");
      if (response->status / 100 != 3 || !location) return refusal(*response);
      url = WEIR_TRY(redirected(url, target, *location));
    }
    return fatal("redirected more than {} times", max_redirects);
  }

  Failure refusal(const http::Incoming& response) {
    retry_after_.note(response);
    const bool passing = response.status >= 500 || response.status == 408 || response.status == 429;
    return Failure({passing ? ErrorKind::unavailable : ErrorKind::fatal, describe(response)});
  }

  static Result<config::Url> redirected(const config::Url& from, std::string_view target,
                                        std::string_view location) {
    const auto text =
        http::resolve_location(fmt::format("{}://{}{}", from.scheme, from.hosts, target), location);
    if (!text) return fatal("redirected to something that is not a URL");
    config::Url to = WEIR_TRY(config::Url::parse(config::scalar_argument("a redirect", *text)));
    if (to.scheme != "https" && to.scheme != from.scheme)
      return fatal("redirected to {}, which is less safe than {}", to.shown, from.scheme);
    return to;
  }

  // Another server gets none of the headers, credentials or client certificate that were meant for ours.
  Result<http::Client*> client_for(const config::Url& url) {
    if (url.scheme == settings_.url.scheme && WEIR_TRY(address_of(url)) == settings_.client.address)
      return &client_;
    http::ClientSettings other =
        WEIR_TRY(RemoteOptions{.timeout = settings_.client.timeout}.settings_for(url));
    other.max_body_bytes = settings_.client.max_body_bytes;
    return &other_client_.emplace(std::move(other));
  }

  void push_events(const http::Incoming& response, Inlet& inlet, const std::stop_token& stop) const {
    formats::MessageBatch messages(settings_.format);
    const auto push = [&] {
      while (!stop.stop_requested()) {
        if (inlet.wait_for_room(std::chrono::seconds(1))) return inlet.push(messages.finish());
      }
    };
    const Origin* origin = nullptr;
    for_each_event(response, *settings_.format, [&](std::string_view bytes, int64_t line) {
      if (stop.stop_requested()) return;
      if (messages.empty()) origin = add_origin(messages.batch());
      messages.add(bytes, origin, line);
      if (messages.full()) push();
    });
    if (!messages.empty()) push();
  }

  const Origin* add_origin(Batch& batch) const {
    ObjectBuilder details(batch.arena(), 1);
    details.set("url", Value::string_or_bytes(batch.arena().copy(settings_.url.shown)));
    return batch.add_origin({settings_.url.shown, "line", details.finish()});
  }

  PollerSettings settings_;
  http::Client client_;
  std::optional<http::Client> other_client_;
  RetryAfter retry_after_;
};

}  // namespace

std::unique_ptr<Source> open_http_poller(PollerSettings settings) {
  return std::make_unique<HttpPoller>(std::move(settings));
}

}  // namespace weir::connectors
