#include "connectors/redis/twin.hpp"

#include "base/text.hpp"
#include "record/json_reader.hpp"
#include "record/json_text.hpp"

namespace weir::connectors {
namespace {

constexpr std::string_view prefix_start = "test_";

class KeyTwin final : public config::Twin {
 public:
  KeyTwin(const config::Url& url, const RedisServer& server, const Lane& lane)
      : database_(url.shown), server_(server), pattern_(redis_prefix(lane) + "*") {}

  std::string address() const override { return fmt::format("{}#{}", database_, pattern_); }

  Result<Purged> purge(bool /*own*/, const std::stop_token& cancel) override {
    redis::Client client(server_.address());
    Purged purged;
    uint64_t unmarked = 0;
    std::string cursor = "0";
    do {
      const auto [reply, keys] = WEIR_TRY(scan_redis_keys(client, cursor, pattern_, 1000, cancel));
      std::vector<std::string_view> command{"UNLINK"};
      const auto sort = [&](size_t index, const Result<std::string_view>& value) {
        value&& is_twin_entry(keys[index], *value) ? command.push_back(keys[index]) : void(++unmarked);
      };
      WEIR_TRY(read_redis_values(client, keys, sort, cancel));
      if (command.size() == 1) continue;
      client.queue(command);
      purged.removed += WEIR_TRY(client.reply(cancel))->integer;
    } while (cursor != "0");
    if (unmarked > 0)
      purged.left =
          counted(unmarked, "key") + " without the run's stamp, until any expiry that their writer set";
    return purged;
  }

 private:
  std::string database_;
  const RedisServer& server_;
  std::string pattern_;
};

}  // namespace

std::string redis_prefix(const Lane& lane) {
  return lane.is_production() ? "" : fmt::format("{}{}:", prefix_start, lane.run());
}

Unstamped read_twin_value(std::string_view value, Arena& arena) {
  const Value parsed = parse_json(value, arena).value_or(Value());
  Unstamped read = parsed.is(Kind::object) ? without_stamps(parsed, arena) : Unstamped();
  if (read.run()) value = read.body.is(Kind::string) ? read.body.content(arena) : json_text(read.body, arena);
  read.body = Value::bytes(value);
  return read;
}

bool is_twin_entry(std::string_view key, std::string_view value) {
  if (!key.starts_with(prefix_start)) return false;
  Arena arena;
  const std::optional<std::string_view> run = read_twin_value(value, arena).run();
  return run && key.starts_with(redis_prefix(Lane::test(std::string(*run))));
}

std::unique_ptr<config::Twin> key_twin(const config::Url& url, const RedisServer& server, const Lane& lane) {
  return std::make_unique<KeyTwin>(url, server, lane);
}

void stamp_message(Message& message, const formats::MessageFormat& format, const Lane& lane, Arena& arena) {
  message.key = arena.copy(redis_prefix(lane).append(message.key.value_or("")));
  if (!message.body) return;
  const Row& row = *message.row;
  const bool is_object = row.body.is(Kind::object) && format.content_type() == "application/json";
  message.body = json_text(
      is_object ? with_stamps(row, lane.run(), stamp_members, arena)
                : wrapped_in_stamps(Value::string_or_bytes(*message.body), *row.envelope, lane.run(), arena),
      arena);
}

}  // namespace weir::connectors
