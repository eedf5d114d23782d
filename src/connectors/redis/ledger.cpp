// A ledger is a hash of stamps, a hash of notes, and the deleted keys sorted by when. One script checks and
// writes, so nothing can come between the two.
#include "connectors/redis/ledger.hpp"

#include <algorithm>

namespace weir::connectors {
namespace {

// KEYS: the stamps, the notes, the deletes, and the documents. ARGV: whether only its own documents may be
// touched, their ttl, how long deletes are remembered, and then each document's stamp and body.
constexpr std::string_view write_script = R"(
local call, own_only, ttl = redis.call, ARGV[1] == '1', ARGV[2]
local floor = call('HGET', KEYS[2], 'floor') or ''
local held = call('HMGET', KEYS[1], unpack(KEYS, 4))
local now = call('TIME')[1]
local stamps, sets, deletes, times, n, s, d = {}, {}, {}, {}, 0, 0, 0
for i = 1, #held do
  local key, stamp, old = KEYS[i + 3], ARGV[2 * i + 2], held[i]
  local wins = not old or old <= stamp
  if own_only then wins = wins and old and old:byte(-1) == 49 else wins = wins and floor <= stamp end
  if wins then
    stamps[n + 1], stamps[n + 2], n = key, stamp, n + 2
    if stamp:byte(-1) == 49 then
      sets[s + 1], sets[s + 2], s = key, ARGV[2 * i + 3], s + 2
    else
      deletes[d + 1], times[2 * d + 1], times[2 * d + 2], d = key, now, key, d + 1
    end
  end
end
if n > 0 then call('HSET', KEYS[1], unpack(stamps)) end
if ttl ~= '' then
  for i = 1, s, 2 do call('SET', sets[i], sets[i + 1], 'PX', ttl) end
elseif s > 0 then
  call('MSET', unpack(sets))
end
if d > 0 then
  call('DEL', unpack(deletes))
  call('ZADD', KEYS[3], unpack(times))
end
for _, key in ipairs(call('ZRANGEBYSCORE', KEYS[3], 0, now - ARGV[3] - 1, 'LIMIT', 0, 512)) do
  if (call('HGET', KEYS[1], key) or '1'):byte(-1) == 48 then call('HDEL', KEYS[1], key) end
  call('ZREM', KEYS[3], key)
end
return n / 2)";

constexpr std::string_view floor_script =
    "if (redis.call('HGET', KEYS[1], 'floor') or '') < ARGV[1] then redis.call('HSET', KEYS[1], 'floor', "
    "ARGV[1]) end";

class RedisLedger final : public Ledger {
 public:
  RedisLedger(const redis::Address& address, const GuardedTarget& target, std::string ttl_ms,
              std::string name)
      : client_(address),
        name_(std::move(name)),
        stamps_(fmt::format("{}{}:stamps", redis_ledger_prefix, target.owner)),
        notes_(fmt::format("{}{}:notes", redis_ledger_prefix, target.owner)),
        deletes_(fmt::format("{}{}:deletes", redis_ledger_prefix, target.owner)),
        ttl_ms_(std::move(ttl_ms)),
        memory_s_(std::to_string(std::chrono::ceil<std::chrono::seconds>(target.remember_deletes).count())) {}

  Status write(std::span<const StampedChange> changes, const std::stop_token& cancel) override {
    WEIR_TRY(apply(changes, false, cancel));
    return {};
  }

  Result<size_t> erase(std::span<const std::string_view> keys, std::string_view stamp,
                       const std::stop_token& cancel) override {
    std::vector<StampedChange> changes;
    for (const std::string_view key : keys) changes.push_back({key, stamp});
    return apply(changes, true, cancel);
  }

  Result<std::vector<std::string>> stamps_of(std::span<const std::string_view> keys,
                                             const std::stop_token& cancel) override {
    words_ = {"HMGET", stamps_};
    words_.append_range(keys);
    client_.queue(words_);
    const redis::Reply held = WEIR_TRY(reply(cancel));
    std::vector<std::string> stamps;
    for (const redisReply* stamp : redis::elements_of(*held)) stamps.emplace_back(redis::text_of(*stamp));
    return stamps;
  }

  Status raise_floor(std::string_view stamp, const std::stop_token& cancel) override {
    client_.queue({"EVAL", floor_script, "1", notes_, stamp});
    WEIR_TRY(reply(cancel));
    return {};
  }

  Result<std::string> first_note(std::string_view name, std::string_view value,
                                 const std::stop_token& cancel) override {
    client_.queue({"HSETNX", notes_, name, value});
    client_.queue({"HGET", notes_, name});
    WEIR_TRY(reply(cancel));
    const redis::Reply note = WEIR_TRY(reply(cancel));
    return std::string(redis::text_of(*note));
  }

  Status scan(Page read, const std::stop_token& cancel) override {
    std::string cursor = "0";
    do {
      client_.queue({"HSCAN", stamps_, cursor, "COUNT", "2048"});
      const redis::Reply page = WEIR_TRY(reply(cancel));
      if (page->elements != 2) return fatal("{}: HSCAN gave no cursor", name_);
      std::vector<StampedChange> entries;
      const std::span<redisReply* const> parts = redis::elements_of(*page->element[1]);
      for (size_t at = 0; at + 1 < parts.size(); at += 2) {
        const StampedChange entry{redis::text_of(*parts[at]), redis::text_of(*parts[at + 1])};
        if (!stamps_a_delete(entry.stamp)) entries.push_back(entry);
      }
      WEIR_TRY(read(entries));
      cursor = redis::text_of(*page->element[0]);
    } while (cursor != "0");
    return {};
  }

 private:
  Result<size_t> apply(std::span<const StampedChange> changes, bool own_only, const std::stop_token& cancel) {
    constexpr size_t most_keys = 256;  // the server does nothing else during a script
    size_t commands = 0;
    for (; !changes.empty(); ++commands) {
      const auto some = changes.first(std::min(most_keys, changes.size()));
      changes = changes.subspan(some.size());
      const std::string count = std::to_string(some.size() + 3);
      words_ = {"EVAL", write_script, count, stamps_, notes_, deletes_};
      for (const StampedChange& change : some) words_.push_back(change.key);
      words_.insert(words_.end(), {own_only ? "1" : "0", ttl_ms_, memory_s_});
      for (const StampedChange& change : some) {
        words_.push_back(change.stamp);
        words_.push_back(change.message == nullptr ? "" : change.message->body.value_or(""));
      }
      client_.queue(words_);
    }
    size_t applied = 0;
    for (; commands > 0; --commands) applied += WEIR_TRY(reply(cancel))->integer;
    return applied;
  }

  Result<redis::Reply> reply(const std::stop_token& cancel) {
    Result<redis::Reply> answer = client_.reply(cancel);
    if (!answer) return within(name_, std::move(answer).error());
    return answer;
  }

  redis::Client client_;
  std::string name_;
  std::string stamps_;
  std::string notes_;
  std::string deletes_;
  std::string ttl_ms_;
  std::string memory_s_;
  std::vector<std::string_view> words_;
};

}  // namespace

std::unique_ptr<Ledger> redis_ledger(const redis::Address& address, const GuardedTarget& target,
                                     std::string ttl_ms, std::string name) {
  return std::make_unique<RedisLedger>(address, target, std::move(ttl_ms), std::move(name));
}

}  // namespace weir::connectors
