#include "server/console/console.hpp"

#include <array>
#include <latch>

#include "base/text.hpp"
#include "server/console/assets.hpp"
#include "server/console/routes.hpp"

namespace weir::server {
namespace {

constexpr size_t most_under_way = 64;

constexpr std::array<http::Field, 5> guarding_fields{
    {{"Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
     {"X-Content-Type-Options", "nosniff"},
     {"Referrer-Policy", "no-referrer"},
     {"Cross-Origin-Resource-Policy", "same-origin"},
     {"Cache-Control", "no-store"}}};

// If they match, what stands for the pattern's `*`, or else an empty text.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == path ? std::optional("") : std::nullopt;
  if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, star)) ||
      !path.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  const std::string_view name = path.substr(star, path.size() - pattern.size() + 1);
  return name.contains('/') ? std::nullopt : std::optional(name);
}

http::Reply refusal(const Error& error) {
  const int status = error.kind == ErrorKind::config ? 400 : error.kind == ErrorKind::unavailable ? 503 : 500;
  return http::Reply::error(status, redact(error.message));
}

http::Reply answer(const Route& route, const Request& request) {
  try {
    Answer answer = route.answer(request);
    return answer ? std::move(*answer) : refusal(answer.error());
  } catch (const std::exception& error) {
    return refusal({ErrorKind::fatal, error.what()});
  }
}

}  // namespace

Result<std::unique_ptr<Console>> Console::listen(ConsoleSettings settings, state::Store& store) {
  std::unique_ptr<Console> console(new Console(std::move(settings.gate), store));
  Routes& routes = console->routes_;
  routes.append_range(pipeline_routes(store, console->monitor_));
  routes.append_range(dead_letter_routes(store, console->monitor_, settings.invocation));
  routes.append_range(tap_routes(store));
  routes.append_range(run_routes(store));
  routes.append_range(WEIR_TRY(plan_routes(store, settings.plans, settings.invocation)));
  routes.append_range(flag_routes(store));
  routes.append_range(file_routes(store));
  routes.append_range(incident_routes(store));
  console->server_ = WEIR_TRY(http::Server::listen({.address = console->gate_.address,
                                                    .max_body_bytes = 4096,
                                                    .max_connections = 256,
                                                    .fields = guarding_fields}));
  console->server_->start(*console);
  return console;
}

// The requests under way need the server for their replies, and it must start no more of them.
Console::~Console() {
  if (server_ == nullptr) return;
  std::latch closed(1);
  server_->post([&] {
    closing_ = true;
    closed.count_down();
  });
  closed.wait();
  under_way_.clear();
}

void Console::serve(const http::Incoming& request, http::Ticket ticket) {
  if (auto reply = dispatch(request, ticket)) server_->reply(ticket, std::move(*reply));
}

// Returns nothing if the reply is to come from another thread.
std::optional<http::Reply> Console::dispatch(const http::Incoming& request, http::Ticket ticket) {
  const std::string_view path = http::path_of(request);
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method;
  if (auto asset = method == "GET" ? find_asset(path) : std::nullopt) return asset;
  if (closing_) return http::Reply::error(503, "the console is stopping");
  under_way_.remove_if([](const auto& one) { return one.wait_for(Duration()) == std::future_status::ready; });

  for (const Route& route : routes_) {
    const std::optional<std::string_view> name = match(route.path, path);
    if (!name || route.method != method) continue;
    if (!route.urgent && under_way_.size() >= most_under_way)
      return http::Reply::error(503, "too many requests are under way");
    Result<Request> read = Request::read(request, *name);
    if (!read) return refusal(read.error());
    under_way_.push_back(std::async(std::launch::async, [this, &route, ticket, own = std::move(*read)] {
      server_->reply(ticket, answer(route, own));
    }));
    return std::nullopt;
  }
  return http::Reply::error(404, "there is no such method and path; /openapi.json lists them");
}

}  // namespace weir::server
