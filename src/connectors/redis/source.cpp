#include <algorithm>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/redis/ledger.hpp"
#include "connectors/redis/reader_spec.hpp"
#include "connectors/stores/room.hpp"
#include "connectors/twins/twin_source.hpp"
#include "formats/message_batch.hpp"

namespace weir::connectors {
namespace {

struct RedisSourceSpec final : RedisReaderSpec<RedisSourceSpec, config::SourceSpec> {
  void declare(config::Options& options) override {
    options.add(
        "match", match,
        "Only keys that match this glob are read. Test data is skipped, unless it starts with `test_`.");
    RedisReaderSpec::declare(options);
  }

  bool bounded() const override { return true; }
  // Writing keys that `match` leaves out is safe, but only the records can tell which those are.
  bool reads(std::string_view address) const override { return match == "*" && address == url.shown; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override;
  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override;
  Result<Value> parse_again(const Record& record, Arena& arena) const override {
    return formats::parse_message(format, record.bytes, arena);
  }

  std::string match = "*";
};

class RedisSource final : public Source {
 public:
  RedisSource(const RedisSourceSpec& spec, const Lane& lane)
      : spec_(spec),
        prefix_(redis_prefix(lane)),
        pattern_(prefix_ + spec.match),
        client_(spec.server.address()),
        messages_(spec.format) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read(inlet, stop);
    if (status || stop.stop_requested()) return {};
    // A cursor means nothing to a server that has restarted: going on from it could miss keys.
    if (keys_ > 0)
      return fatal("{}: {}, after {}; a scan cannot be resumed, so run it again", spec_.url.shown,
                   status.error().message, counted(keys_, "key"));
    return within(spec_.url.shown, std::move(status).error());
  }

 private:
  Status read(Inlet& inlet, const std::stop_token& stop) {
    std::string cursor = "0";
    bool announced = false;
    do {
      if (!await_room(inlet, stop)) return {};
      auto [reply, keys] = WEIR_TRY(scan_redis_keys(client_, cursor, pattern_, page_keys_, stop));
      if (!std::exchange(announced, true)) inlet.ready();
      std::erase_if(keys, [](std::string_view key) { return key.starts_with(redis_ledger_prefix); });
      WEIR_TRY(read_page(keys, inlet, stop));
    } while (cursor != "0");
    push(inlet);
    return {};
  }

  Status read_page(std::span<const std::string_view> keys, Inlet& inlet, const std::stop_token& stop) {
    constexpr size_t page_bytes = size_t{1} << 20;
    constexpr size_t most_page_keys = 4096;
    size_t bytes = 1;
    WEIR_TRY(read_redis_values(
        client_, keys,
        [&](size_t index, Result<std::string_view> value) {
          bytes += value.value_or("").size();
          add(keys[index], std::move(value));
          if (messages_.full()) push(inlet);
        },
        stop));
    // Pages start small and grow only as long as the values are small, which bounds memory.
    page_keys_ =
        bytes > page_bytes ? std::max<size_t>(1, page_keys_ / 2) : std::min(most_page_keys, page_keys_ * 2);
    return {};
  }

  void add(std::string_view key, Result<std::string_view> value) {
    if (value && !pattern_.starts_with("test_") && is_twin_entry(key, *value)) return;
    key.remove_prefix(prefix_.size());
    Batch& batch = messages_.batch();
    if (origin_ == nullptr) origin_ = batch.add_origin({.name = spec_.url.shown, .position_name = "key"});
    const Envelope* envelope = batch.arena().make(Envelope{.key = batch.arena().copy(key)});
    ++keys_;
    if (value && !prefix_.empty()) {
      const Unstamped read = read_twin_value(*value, batch.arena());
      envelope = read.restore(envelope, batch.arena());
      value = read.body.raw();
    }
    if (value) return messages_.add(*value, origin_, keys_, envelope);
    batch.refuse(batch.make_row(Value::null(), {}, origin_, keys_, envelope),
                 std::move(value.error().message));
  }

  void push(Inlet& inlet) {
    if (std::exchange(origin_, nullptr) != nullptr) inlet.push(messages_.finish());
  }

  const RedisSourceSpec& spec_;
  const std::string prefix_;
  const std::string pattern_;
  redis::Client client_;
  formats::MessageBatch messages_;
  const Origin* origin_ = nullptr;  // null while the batch is empty
  int64_t keys_ = 0;
  size_t page_keys_ = 8;
};

Result<std::unique_ptr<Source>> RedisSourceSpec::open(const Context& /*context*/) const {
  return std::make_unique<RedisSource>(*this, Lane::production());
}

Result<std::unique_ptr<Source>> RedisSourceSpec::open_twin(const Context& context) const {
  if (twin == nullptr) return nullptr;
  return polling_twin([this, &context] { return std::make_unique<RedisSource>(*twin, context.lane); },
                      context);
}

const bool registered = config::Registry<config::SourceSpec>::add<RedisSourceSpec>(
    redis_schemes,
    "Reads the strings and hashes of a Redis or Valkey database once through. Each key becomes `$key`, and a "
    "hash an object of strings.");

}  // namespace
}  // namespace weir::connectors
