#include "config/registry.hpp"
#include "connectors/redis/ledger.hpp"
#include "connectors/redis/server.hpp"
#include "connectors/redis/twin.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "formats/message_format.hpp"

namespace weir::connectors {
namespace {

struct RedisSinkSpec final : config::SinkSpec, GuardedTarget {
  void declare(config::Options& options) override {
    options.add("key", key, "The key to set or delete. By default the record's own.");
    options.add("ttl", ttl, "How long after its last write a key expires. By default never.");
    format_options.declare(options);
    server.declare(options);
    declare_twin(options, *this);
    declare_guard(options);
  }

  Status prepare() override {
    format = WEIR_TRY(format_options.make(url.node));
    if (ttl) ttl_ms = std::to_string(std::max<int64_t>(1, to_milliseconds(*ttl)));
    WEIR_TRY(server.prepare(url));
    twin = WEIR_TRY(redis_twin_spec<RedisSinkSpec>(*this, [](RedisSinkSpec& copy) {
      copy.ttl = std::min(copy.ttl.value_or(twin_lifetime), twin_lifetime);
    }));
    return {};
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override;
  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override;
  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return redis_twins(twin, lane);
  }
  Holding holding() const override { return Holding::bytes; }

  RedisServer server;
  std::optional<Duration> ttl;
  std::string ttl_ms;
  formats::MessageFormatOptions format_options;
  std::shared_ptr<const formats::MessageFormat> format;
  std::shared_ptr<const RedisSinkSpec> twin;
};

class RedisSink final : public Sink {
 public:
  RedisSink(const RedisSinkSpec& spec, Lane lane)
      : spec_(spec), lane_(std::move(lane)), client_(spec.server.address()) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    Buffer body;
    const size_t earlier = parcel.messages.size();
    encode_keyed(spec_, rows, batch, parcel, [&](const Row& row, Value key, Message& message) -> Status {
      if (!key.present()) return bad_record("the record has no key; give the sink one, as in key: .id");
      message.key = key_text(key, parcel.arena);
      if (erases(row)) return {};
      body.clear();
      WEIR_TRY(spec_.format->encode(row, body, config::fresh_scratch()));
      message.body = parcel.arena.copy(body.view());
      return {};
    });
    if (lane_.is_production()) return;
    for (Message& message : std::span(parcel.messages).subspan(earlier))
      stamp_message(message, *spec_.format, lane_, parcel.arena);
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    size_t commands = 0;
    for (; !messages.empty(); ++commands) messages = messages.subspan(queue_some(messages));
    for (; commands > 0; --commands) {
      if (const Result<redis::Reply> reply = client_.reply(cancel); !reply)
        return within(spec_.url.shown, reply.error());
    }
    return {};
  }

 private:
  // Queues one command, and returns how many messages it holds.
  size_t queue_some(std::span<Message* const> messages) {
    constexpr size_t most_keys = 256;  // the server does nothing else during a command
    const bool sets = messages[0]->body.has_value();
    if (sets && spec_.ttl) {
      client_.queue({"SET", *messages[0]->key, *messages[0]->body, "PX", spec_.ttl_ms});
      return 1;
    }
    words_ = {sets ? "MSET" : "DEL"};
    size_t count = 0;
    for (; count < std::min(most_keys, messages.size()) && messages[count]->body.has_value() == sets;
         ++count) {
      words_.push_back(*messages[count]->key);
      if (sets) words_.push_back(*messages[count]->body);
    }
    client_.queue(words_);
    return count;
  }

  const RedisSinkSpec& spec_;
  const Lane lane_;
  redis::Client client_;
  std::vector<std::string_view> words_;
};

Result<std::unique_ptr<Sink>> RedisSinkSpec::open(const Context& context) const {
  auto plain = std::make_unique<RedisSink>(*this, Lane::production());
  return std::make_unique<GuardedSink>(
      std::move(plain), redis_ledger(server.address(), *this, ttl_ms, url.shown), *this, context);
}

Result<std::unique_ptr<Sink>> RedisSinkSpec::open_twin(const Context& context) const {
  if (twin == nullptr) return nullptr;
  return std::make_unique<RedisSink>(*twin, context.lane);
}

const bool registered = config::Registry<config::SinkSpec>::add<RedisSinkSpec>(
    redis_schemes,
    "Sets a key to each record's body, or deletes it, in Redis or Valkey at "
    "`redis://USER:PASSWORD@HOST:PORT/DATABASE`. `rediss://` uses TLS.");

}  // namespace
}  // namespace weir::connectors
