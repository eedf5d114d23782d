#include "connectors/redis/server.hpp"

#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

std::string hash_json(const redisReply& hash) {
  Arena arena;
  std::vector<Member> members;
  const std::span<redisReply* const> parts = redis::elements_of(hash);
  for (size_t at = 0; at + 1 < parts.size(); at += 2) {
    members.emplace_back(Value::string(Value::string_or_bytes(redis::text_of(*parts[at])).text(arena)),
                         Value::string_or_bytes(redis::text_of(*parts[at + 1])));
  }
  Buffer json;
  write_json(Value::object(members), json, arena);
  return std::string(json.view());
}

}  // namespace

void RedisServer::declare(config::Options& options) {
  options.add("timeout", address_.timeout,
              "How long the server may stay silent before the request is tried again.");
  options.add("tls", tls_, "Certificates for a `rediss://` URL.");
}

Status RedisServer::prepare(const config::Url& url) {
  constexpr std::string_view form = "redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE]";
  const Result<net::Address> server = net::Address::parse(url.hosts, 6379);
  if (!server || url.hosts.contains(',') || !url.query.empty()) return url.node.error("expected {}", form);
  address_.server = *server;
  address_.database = url.path.size() > 1 && url.path != "/0" ? url.path.substr(1) : "";
  if (address_.database.find_first_not_of("0123456789") != std::string::npos)
    return url.node.error("a database is a number, as in {}", form);
  if (!url.user.empty() && url.password.empty() && !url.text.contains(":@"))
    return url.node.error("a password follows a colon, as in redis://:PASSWORD@HOST");
  address_.user = url.user;
  address_.password = url.password;

  if (url.scheme != "rediss" && url.scheme != "valkeys")
    return tls_.given() ? url.node.error("tls needs a URL that starts with rediss://") : Status();
  Result<net::TlsContext> tls = tls_.for_client();
  if (!tls) return url.node.error("{}", tls.error().message);
  address_.tls = std::move(*tls);
  return {};
}

Result<RedisKeys> scan_redis_keys(redis::Client& client, std::string& cursor, std::string_view pattern,
                                  size_t count, const std::stop_token& cancel) {
  client.queue({"SCAN", cursor, "MATCH", pattern, "COUNT", std::to_string(count)});
  redis::Reply page = WEIR_TRY(client.reply(cancel));
  if (page->elements != 2) return fatal("SCAN gave no cursor");
  cursor = redis::text_of(*page->element[0]);
  std::vector<std::string_view> keys;
  for (const redisReply* key : redis::elements_of(*page->element[1])) keys.push_back(redis::text_of(*key));
  return RedisKeys{std::move(page), std::move(keys)};
}

Status read_redis_values(redis::Client& client, std::span<const std::string_view> keys, RedisValueReader read,
                         const std::stop_token& cancel) {
  if (keys.empty()) return {};
  std::vector<std::string_view> command{"MGET"};
  command.append_range(keys);
  client.queue(command);
  const redis::Reply strings = WEIR_TRY(client.reply(cancel));
  if (strings->elements != keys.size()) return fatal("MGET gave the wrong number of values");

  std::vector<size_t> others;  // MGET does not tell a missing key from one of another type
  for (size_t index = 0; index < keys.size(); ++index) {
    if (const redisReply& value = *strings->element[index]; value.type == REDIS_REPLY_STRING) {
      read(index, redis::text_of(value));
    } else {
      others.push_back(index);
    }
  }
  if (others.empty()) return {};
  command = {"EXISTS"};
  for (const size_t index : others) command.push_back(keys[index]);
  client.queue(command);
  if (WEIR_TRY(client.reply(cancel))->integer == 0) return {};

  for (const size_t index : others) client.queue({"HGETALL", keys[index]});
  for (const size_t index : others) {
    const Result<redis::Reply> hash = client.reply(cancel);
    if (!hash && hash.error().kind != ErrorKind::bad_record) return Failure(hash.error());
    if (!hash) {
      read(index, Failure(hash.error()));
    } else if ((*hash)->elements > 0) {
      read(index, hash_json(**hash));
    }
  }
  return {};
}

}  // namespace weir::connectors
