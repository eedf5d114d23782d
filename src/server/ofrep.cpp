#include "server/ofrep.hpp"

#include <xxhash.h>

#include "base/text.hpp"
#include "clients/http/uri.hpp"
#include "flags/evaluation_json.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"

namespace weir::server {
namespace {

constexpr std::string_view all_flags_path = "/ofrep/v1/evaluate/flags";
constexpr std::string_view one_flag_path = "/ofrep/v1/evaluate/flags/";
constexpr size_t max_request_bytes = size_t{1} << 20;

// With no `flag`, it is the failure of a whole bulk request.
Value failure(std::string_view flag, std::string_view code, std::string_view details, Arena& arena) {
  ObjectBuilder object(arena);
  if (!flag.empty()) object.set("key", Value::string_or_bytes(flag));
  object.set("errorCode", Value::string(code));
  object.set("errorDetails", Value::string_or_bytes(arena.copy(details)));
  return object.finish();
}

Result<Value> context_of(const http::Incoming& request, Arena& arena) {
  const std::string_view text = trim(request.body.view());
  const Value body = WEIR_TRY(parse_json(text.empty() ? "{}" : text, arena));
  const Value context = body.is(Kind::object) ? body.get("context", arena) : Value::boolean(false);
  if (context.kind() <= Kind::null) return Value::object({});
  if (context.is(Kind::object)) return context;
  return bad_record(R"(expected {{"context": {{"targetingKey": ...}}}})");
}

// As text, and what the rule needed is freed, so that many flags take no more memory than one.
std::pair<int, std::string> evaluate(const flags::Flag& flag, Value context) {
  Arena scratch(max_record_bytes);
  const auto evaluation = flag.evaluate(flags::targeting_key_of(context, scratch), context, scratch);
  Arena arena;
  if (evaluation.reason != flags::Reason::error)
    return {200, to_json(to_value(flag.name, evaluation, arena))};
  return {400, to_json(failure(flag.name, "GENERAL", evaluation.problem, arena))};
}

}  // namespace

Result<std::unique_ptr<Ofrep>> Ofrep::listen(std::string_view address,
                                             std::unique_ptr<flags::Storage> storage,
                                             state::RunWatcher& runs) {
  const net::Address parsed = WEIR_TRY(net::Address::parse(address));
  auto server = WEIR_TRY(http::Server::listen({.address = parsed, .max_body_bytes = max_request_bytes}));
  return std::unique_ptr<Ofrep>(new Ofrep(std::move(storage), runs, std::move(server)));
}

Ofrep::Ofrep(std::unique_ptr<flags::Storage> storage, state::RunWatcher& runs,
             std::unique_ptr<http::Server> server)
    : flags_(std::move(storage)), server_(*server), owned_server_(std::move(server)) {
  subscription_ = runs.subscribe([this](const std::shared_ptr<const state::OpenRun>& run) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(runs_, [](const auto& known) { return !known.second->is_open(); });
    runs_[std::string(flags::kill_switch_prefix) + run->id()] = run;
  });
  server_.start(*this);
}

std::optional<http::Reply> Ofrep::screen(const http::Incoming& request) {
  const std::string_view path = http::path_of(request);
  if (path != all_flags_path && !path.starts_with(one_flag_path))
    return http::Reply::error(404, fmt::format("there are {0} and {0}/NAME", all_flags_path));
  if (request.method != "POST") return http::Reply::error(405, "use POST", {"Allow", "POST"});
  return std::nullopt;
}

void Ofrep::serve(const http::Incoming& request, http::Ticket ticket) {
  arena_.reset();
  const std::string_view path = http::path_of(request);
  server_.reply(ticket, path.size() > one_flag_path.size()
                            ? evaluate_one(http::percent_decode(path.substr(one_flag_path.size())), request)
                            : evaluate_all(request));
}

Value Ofrep::kill_switch(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  const auto found = runs_.find(name);
  const bool open = found != runs_.end() && found->second->is_open();
  const flags::Variant variant{open ? "on" : "off", Value::boolean(open)};
  return to_value(name, flags::Evaluation{&variant, flags::Reason::unconditional}, arena_);
}

http::Reply Ofrep::evaluate_one(const std::string& name, const http::Incoming& request) {
  const Result<Value> context = context_of(request, arena_);
  if (!context) return {400, to_json(failure(name, "INVALID_CONTEXT", context.error().message, arena_))};
  if (name.starts_with(flags::kill_switch_prefix)) return {200, to_json(kill_switch(name))};
  const auto known = flags_.current();
  if (!known) return {503, to_json(failure(name, "GENERAL", "the flags have not been read yet", arena_))};
  const flags::Flag* flag = known->find(name);
  if (flag == nullptr)
    return {404, to_json(failure(name, "FLAG_NOT_FOUND", "there is no such flag", arena_))};
  auto [status, body] = evaluate(*flag, *context);
  return {status, std::move(body)};
}

http::Reply Ofrep::evaluate_all(const http::Incoming& request) {
  const Result<Value> context = context_of(request, arena_);
  if (!context) return {400, to_json(failure({}, "INVALID_CONTEXT", context.error().message, arena_))};
  const auto known = flags_.current();
  if (!known) return {503, to_json(failure({}, "GENERAL", "the flags have not been read yet", arena_))};
  std::vector<std::string> results;
  for (const auto& [name, flag] : known->all()) results.push_back(evaluate(flag, *context).second);
  std::unique_lock lock(mutex_);
  const auto runs = runs_;
  lock.unlock();
  for (const auto& [name, run] : runs) results.push_back(to_json(kill_switch(name)));

  // The tag is that of the answer, which also depends on the context and the time.
  std::string body = fmt::format(R"({{"flags":[{}]}})", join(results, ","));
  std::string tag = fmt::format("\"{:016x}\"", XXH3_64bits(body.data(), body.size()));
  if (http::find(request.fields, "if-none-match").value_or("").contains(tag))
    return {.status = 304, .etag = std::move(tag)};
  return {.body = std::move(body), .etag = std::move(tag)};
}

}  // namespace weir::server
