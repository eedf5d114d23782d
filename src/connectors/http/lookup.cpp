#include "base/text.hpp"
#include "clients/http/uri.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/http/remote.hpp"
#include "connectors/http/twin.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors {
namespace {

struct HttpLookupSpec final : config::LookupSpec {
  HttpLookupSpec() { batch_size = 256; }

  void declare(config::Options& options) override {
    options.add("format", format, "How to read a response. `raw` gives its body as a string.")
        .one_of({"json", "raw"});
    options.add("connections", connections, "How many keys of one batch are asked for at once.").at_least(1);
    remote.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    client = WEIR_TRY(remote.settings_for(url));
    constexpr std::string_view placeholder = "%7Bkey%7D";
    const std::string target = http::target_of(url.text);
    const size_t at = target.find(placeholder);
    if (at == std::string::npos || at != target.rfind(placeholder))
      return url.node.error(
          "the URL's path or query must hold {{key}} once, as in http://host/users/{{key}}");
    before_key = target.substr(0, at);
    after_key = target.substr(at + placeholder.size());
    twin = WEIR_TRY(http_twin_spec(*this));
    return {};
  }

  Result<std::unique_ptr<Lookup>> open(const Context& context) const override;
  Result<std::unique_ptr<Lookup>> open_twin(const Context& context) const override;
  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& /*lane*/) const override {
    return http_twins(*this, twin.get());
  }

  Result<std::string> target_for(std::string_view key) const {
    const std::string encoded =
        before_key.contains('?') ? http::percent_encode(key) : WEIR_TRY(http::path_segment(key));
    return before_key + encoded + after_key;
  }

  std::string format = "json";
  size_t connections = 8;
  RemoteOptions remote;

  http::ClientSettings client;
  std::string before_key;
  std::string after_key;
  std::shared_ptr<const HttpLookupSpec> twin;
};

class HttpLookup final : public Lookup {
 public:
  HttpLookup(const HttpLookupSpec& spec, http::ClientSettings client)
      : spec_(spec), client_(std::move(client)) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token& cancel) override {
    WEIR_TRY(retry_after_.wait(cancel));
    Round round{.keys = keys, .answers = answers, .arena = &arena};
    for (size_t i = 0; i < std::min(keys.size(), spec_.connections); ++i) ask_for_next(round);
    client_.wait(cancel);
    return round.status;
  }

 private:
  struct Round {
    std::span<const std::string_view> keys;
    std::span<Result<Value>> answers;
    Arena* arena;
    size_t next = 0;
    Status status;
  };

  void ask_for_next(Round& round) {
    while (round.status && round.next < round.keys.size()) {
      const size_t index = round.next++;
      const Result<std::string> target = spec_.target_for(round.keys[index]);
      if (!target) {
        round.answers[index] = Failure(target.error());
        continue;
      }
      return client_.start({.target = *target}, [this, &round,
                                                 index](const Result<http::Incoming*>& response) {
        const Result<Value> answer = response ? read(**response, *round.arena) : Failure(response.error());
        round.answers[index] = answer ? answer : within(spec_.url.shown, answer.error());
        if (!answer && answer.error().kind != ErrorKind::bad_record)
          round.status = Failure(round.answers[index].error());
        ask_for_next(round);
      });
    }
  }

  Result<Value> read(const http::Incoming& response, Arena& arena) {
    if (response.status == 404 || response.status == 410 || response.status == 204) return Value();
    if (is_success(response.status)) {
      const std::string_view body = response.body.view();
      return spec_.format == "raw" ? Value::string_or_bytes(arena.copy(body)) : parse_json(body, arena);
    }
    if (blames_the_request(response.status) || response.status / 100 == 3)
      return bad_record("{}", describe(response));
    retry_after_.note(response);
    return unavailable("{}", describe(response));
  }

  const HttpLookupSpec& spec_;
  http::Client client_;
  RetryAfter retry_after_;
};

Result<std::unique_ptr<Lookup>> HttpLookupSpec::open(const Context& /*context*/) const {
  return std::make_unique<HttpLookup>(*this, client);
}

Result<std::unique_ptr<Lookup>> HttpLookupSpec::open_twin(const Context& context) const {
  if (twin == nullptr) return nullptr;
  return std::make_unique<HttpLookup>(*twin, naming_the_run(twin->client, context.lane));
}

const bool registered = config::Registry<config::LookupSpec>::add<HttpLookupSpec>(
    {"http", "https"},
    "Makes a GET for each key, which is percent-encoded and takes the place of `{key}` in the URL. A 404 is "
    "a miss.");

}  // namespace
}  // namespace weir::connectors
