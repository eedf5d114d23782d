#include "state/store.hpp"

#include <sys/stat.h>

#include <cstdlib>

#include "base/backoff.hpp"
#include "clients/sql/postgres.hpp"
#include "clients/sql/sqlite.hpp"
#include "config/url.hpp"
#include "state/schema.hpp"

namespace weir::state {
namespace {

using namespace std::chrono_literals;

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

Result<std::string> default_location() {
  if (std::string named = environment("WEIR_STATE"); !named.empty()) return named;
  if (const std::string folder = environment("XDG_STATE_HOME"); !folder.empty())
    return folder + "/weir/state.db";
  if (const std::string home = environment("HOME"); !home.empty())
    return home + "/.local/state/weir/state.db";
  return config_error("HOME is not set, so the state store has no default place; give --state or WEIR_STATE");
}

// SQLite gives its WAL files the mode of this one. It is made without being opened, because closing any
// descriptor of a file drops all of the process's locks on it.
Status create_private_file(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error) return unavailable("cannot create its folder: {}", error.message());
  if (::mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) != 0 && errno != EEXIST)
    return unavailable("cannot create it: {}", errno_text());
  return {};
}

// When several processes switch a new file at once, SQLite fails some of them instead of waiting.
Status use_write_ahead_log(sql::Connection& connection) {
  const Instant deadline = Clock::system().now() + connection.timeout;
  for (Backoff backoff;; sleep_for(backoff.next() / 10, {})) {
    Status status = connection.script("PRAGMA journal_mode = WAL");
    if (status || status.error().kind != ErrorKind::unavailable || Clock::system().now() >= deadline)
      return status;
  }
}

}  // namespace

Result<std::unique_ptr<Store>> Store::open(std::string location) {
  if (location.empty()) location = WEIR_TRY(default_location());
  const config::Node node = config::scalar_argument("the state store", std::move(location));
  const config::Url url = WEIR_TRY(config::Url::parse(node));
  auto store = std::make_unique<Store>();
  if (url.scheme == "postgres" || url.scheme == "postgresql") {
    store->postgres_url_ = url.scheme + url.text.substr(url.scheme.size());
    if (const Status valid = sql::check_postgres_url(store->postgres_url_); !valid)
      return node.error("{}", valid.error().message);
    store->name_ = url.shown;
    return store;
  }
  if ((url.scheme != "file" && url.scheme != "sqlite") || url.path.empty() || url.path == "-")
    return node.error("expected a path, sqlite:PATH or postgres://HOST/DATABASE, not {}", url.shown);
  store->file_ = std::filesystem::absolute(url.path).lexically_normal();
  store->name_ = store->file_;
  std::error_code ignored;
  if (!store->file_.has_filename() || std::filesystem::is_directory(store->file_, ignored))
    return node.error("{} is a folder; name a file in it, such as state.db", store->name_);
  return store;
}

Result<std::unique_ptr<sql::Connection>> Store::connect(Channel channel) const {
  const bool durable = channel == Channel::durable;
  const Duration timeout = durable ? 10s : 2s;
  std::unique_ptr<sql::Connection> connection;
  if (postgres_url_.empty()) {
    WEIR_TRY(create_private_file(file_));
    connection = WEIR_TRY(sql::open_sqlite(file_, sql::Access::write, timeout));
    WEIR_TRY(connection->script(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL"));
    WEIR_TRY(use_write_ahead_log(*connection));
  } else {
    connection = WEIR_TRY(sql::connect_postgres(postgres_url_, timeout, {}));
    if (!durable) WEIR_TRY(connection->script("SET synchronous_commit = off"));
  }
  WEIR_TRY(migrate(*connection));
  return connection;
}

Status Store::run(Channel channel, FunctionRef<Status(sql::Connection&)> work) {
  Link& link = links_.at(std::to_underlying(channel));
  const std::scoped_lock lock(link.mutex);
  Status status = [&] -> Status {
    if (!link.connection) link.connection = WEIR_TRY(connect(channel));
    return work(*link.connection);
  }();
  if (status) return status;
  link.connection.reset();
  if (status.error().kind == ErrorKind::bad_record) status.error().kind = ErrorKind::fatal;
  return within("state store " + name_, std::move(status).error());
}

}  // namespace weir::state
