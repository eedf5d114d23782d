#include "clients/mongodb/client.hpp"

#include <mongoc/mongoc.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "base/handle.hpp"
#include "base/log.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"
#include "clients/mongodb/document.hpp"

namespace weir::mongodb {
namespace {

using Uri = Handle<mongoc_uri_t, mongoc_uri_destroy>;

/// Borrowed bytes as libbson takes them. A `bson_t` points into itself, so it cannot be moved.
class View {
 public:
  explicit View(Bson bytes) {
    bson_init_static(&bson_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  }
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  const bson_t* get() const { return &bson_; }

 private:
  bson_t bson_;
};

void start_library() {
  [[maybe_unused]] static const bool started = [] {
    mongoc_log_set_handler(
        [](mongoc_log_level_t, const char*, const char* text, void*) { log::debug("{}", text); }, nullptr);
    mongoc_init();
    return true;
  }();
}

Result<Uri> parse_url(const std::string& url) {
  start_library();
  bson_error_t error;
  Uri uri(mongoc_uri_new_with_error(url.c_str(), &error));
  if (!uri) return config_error("{}", redact(error.message));
  if (mongoc_uri_get_database(uri.get()) == nullptr)
    return config_error("the URL names no database; write mongodb://HOST/DATABASE");
  if (!mongoc_write_concern_is_acknowledged(mongoc_uri_get_write_concern(uri.get())))
    return config_error("with w=0 weir could not tell whether a record was written; remove it from the URL");
  return uri;
}

// Codes for a server that is not ready, is changing its primary or its shards, lacks space, or refuses the
// credentials.
bool is_outage(uint32_t code) {
  static constexpr auto codes = std::to_array<uint32_t>(
      {6,   7,   13,  18,  24,  43,   50,    63,    64,    89,    91,    112,   133,   134,  150,
       175, 189, 234, 237, 262, 9001, 10107, 11600, 11601, 11602, 13388, 13435, 13436, 14031});
  return std::ranges::contains(codes, code);
}

Failure failure_of(const bson_error_t& error) {
  const bool refused = (error.domain == MONGOC_ERROR_SERVER && !is_outage(error.code)) ||
                       error.domain == MONGOC_ERROR_COMMAND || error.domain == MONGOC_ERROR_BSON ||
                       error.domain == MONGOC_ERROR_CURSOR;
  return Failure({refused ? ErrorKind::fatal : ErrorKind::unavailable, redact(error.message)});
}

Result<std::vector<WriteError>> write_errors(const bson_t& reply) {
  std::vector<WriteError> errors;
  bson_iter_t list;
  bson_iter_t item;
  if (!bson_iter_init_find(&list, &reply, "writeErrors") || !bson_iter_recurse(&list, &item)) return errors;
  while (bson_iter_next(&item)) {
    bson_iter_t field;
    const auto has = [&](const char* name) {
      return bson_iter_recurse(&item, &field) && bson_iter_find(&field, name);
    };
    const int64_t code = has("code") ? bson_iter_as_int64(&field) : 0;
    std::string message = has("errmsg") ? abbreviate(bson_iter_utf8(&field, nullptr), 400) : "refused";
    if (is_outage(code)) return unavailable("{}", message);
    errors.emplace_back(has("index") ? bson_iter_as_int64(&field) : 0, code == MONGOC_ERROR_DUPLICATE_KEY,
                        std::move(message));
  }
  return errors;
}

// Whether the refused writes are all that went wrong. A failure of a whole command would be the one reported.
bool is_complete(const bson_t& reply, const bson_error_t& error, std::span<const WriteError> errors) {
  return error.domain == MONGOC_ERROR_SERVER && !is_outage(error.code) && !errors.empty() &&
         !bson_has_field(&reply, "writeConcernErrors") &&
         (std::string_view(error.message).starts_with("Multiple write errors") ||
          std::string_view(error.message).starts_with(errors[0].message.substr(0, 20)));
}

}  // namespace

Bson take_document(std::string_view& documents) {
  const Bson first = documents.substr(0, load_unaligned<uint32_t>(documents.data()));
  documents.remove_prefix(first.size());
  return first;
}

Status Address::check() const {
  WEIR_TRY(parse_url(url));
  return {};
}

struct Client::Session {
  Handle<mongoc_client_t, mongoc_client_destroy> client;
  Handle<mongoc_database_t, mongoc_database_destroy> database;
  Handle<mongoc_collection_t, mongoc_collection_destroy> collection;
  Handle<mongoc_bulk_operation_t, mongoc_bulk_operation_destroy> bulk;
  Handle<mongoc_cursor_t, mongoc_cursor_destroy> cursor;
  Handle<mongoc_change_stream_t, mongoc_change_stream_destroy> stream;
  size_t wanted_bytes = 0;
  std::string command;

  static Result<Buffer> run_command(Session& session) {
    bson_t reply;
    bson_error_t error;
    const bool done = mongoc_database_command_simple(session.database.get(), View(session.command).get(),
                                                     nullptr, &reply, &error);
    const Document owner(&reply);
    if (!done) return failure_of(error);
    if (const auto errors = WEIR_TRY(write_errors(reply)); !errors.empty())
      return fatal("{}", errors[0].message);
    Buffer bytes;
    bytes.append({reinterpret_cast<const char*>(bson_get_data(&reply)), reply.len});
    return bytes;
  }

  static Status check_stream(Session& session) {
    constexpr std::array<uint32_t, 2> history_lost{280, 286};
    bson_error_t error;
    if (!mongoc_change_stream_error_document(session.stream.get(), &error, nullptr)) return {};
    if (std::ranges::contains(history_lost, error.code))
      return bad_record("the server no longer has the changes since the last one that was read");
    return failure_of(error);
  }

  static Status start_stream(Session& session) {
    const Document no_stages(bson_new());
    session.stream.reset(
        mongoc_collection_watch(session.collection.get(), no_stages.get(), View(session.command).get()));
    return check_stream(session);
  }

  static Result<Changes> read_stream(Session& session) {
    Changes changes;
    const Instant limit = Clock::system().now() + std::chrono::milliseconds(10);
    for (const bson_t* event = nullptr; mongoc_change_stream_next(session.stream.get(), &event);) {
      changes.events.append({reinterpret_cast<const char*>(bson_get_data(event)), event->len});
      if (changes.events.size() >= session.wanted_bytes || Clock::system().now() >= limit) return changes;
    }
    if (!changes.events.empty()) return changes;  // an error comes again with the next call
    WEIR_TRY(check_stream(session));
    const bson_t* token = mongoc_change_stream_get_resume_token(session.stream.get());
    if (bson_iter_t data;
        token != nullptr && bson_iter_init_find(&data, token, "_data") && BSON_ITER_HOLDS_UTF8(&data))
      changes.token = bson_iter_utf8(&data, nullptr);
    return changes;
  }

  // Unless the URL gives a `w`, a write waits until it would survive a crash. A lone server must be asked for
  // its journal: asked for a majority, 8.3 answers before the last write is in it.
  static Status make_bulk_durable(Session& session) {
    const mongoc_write_concern_t* given = mongoc_client_get_write_concern(session.client.get());
    if (mongoc_write_concern_get_w(given) != MONGOC_WRITE_CONCERN_W_DEFAULT) return {};
    bson_error_t error;
    const Handle<mongoc_server_description_t, mongoc_server_description_destroy> server(
        mongoc_client_select_server(session.client.get(), true, nullptr, &error));
    if (!server) return failure_of(error);
    const Handle<mongoc_write_concern_t, mongoc_write_concern_destroy> concern(
        mongoc_write_concern_copy(given));
    if (std::string_view(mongoc_server_description_type(server.get())) == "Standalone") {
      mongoc_write_concern_set_journal(concern.get(), true);
    } else {
      mongoc_write_concern_set_w(concern.get(), MONGOC_WRITE_CONCERN_W_MAJORITY);
    }
    mongoc_bulk_operation_set_write_concern(session.bulk.get(), concern.get());
    return {};
  }

  static Result<std::vector<WriteError>> execute_bulk(Session& session) {
    WEIR_TRY(make_bulk_durable(session));
    bson_t reply;
    bson_error_t error;
    const bool all_written = mongoc_bulk_operation_execute(session.bulk.get(), &reply, &error) != 0;
    const Document owner(&reply);
    session.bulk.reset();
    std::vector<WriteError> errors = WEIR_TRY(write_errors(reply));
    if (!all_written && !is_complete(reply, error, errors)) return failure_of(error);
    return errors;
  }

  static Status find_collection(Session& session) {
    const char* name = mongoc_collection_get_name(session.collection.get());
    // Without these options, listing takes a right that reading does not.
    const Document options(BCON_NEW("filter", "{", "name", BCON_UTF8(name), "}", "nameOnly", BCON_BOOL(true),
                                    "authorizedCollections", BCON_BOOL(true)));
    session.cursor.reset(mongoc_database_find_collections_with_opts(session.database.get(), options.get()));
    session.wanted_bytes = 1;
    if (WEIR_TRY(read_cursor(session)).empty())
      return fatal("there is no collection \"{}\"; check its name and the database's", name);
    return {};
  }

  static Result<Buffer> read_cursor(Session& session) {
    Buffer documents;
    const bson_t* document = nullptr;
    while (session.cursor && documents.size() < session.wanted_bytes) {
      if (mongoc_cursor_next(session.cursor.get(), &document)) {
        documents.append({reinterpret_cast<const char*>(bson_get_data(document)), document->len});
        continue;
      }
      if (bson_error_t error; mongoc_cursor_error(session.cursor.get(), &error)) return failure_of(error);
      session.cursor.reset();
    }
    return documents;
  }
};

Status Client::open() {
  if (session_) return {};
  const Uri uri = WEIR_TRY(parse_url(address_.url));
  const auto timeout_ms =
      static_cast<int32_t>(std::min<int64_t>(to_milliseconds(address_.timeout), INT32_MAX));
  if (!mongoc_uri_has_option(uri.get(), MONGOC_URI_SOCKETTIMEOUTMS))
    mongoc_uri_set_option_as_int32(uri.get(), MONGOC_URI_SOCKETTIMEOUTMS, timeout_ms);
  auto session = std::make_shared<Session>();
  bson_error_t error;
  session->client.reset(mongoc_client_new_from_uri_with_error(uri.get(), &error));
  if (!session->client) return unavailable("{}", redact(error.message));
  mongoc_client_set_error_api(session->client.get(), MONGOC_ERROR_API_VERSION_2);
  session->database.reset(mongoc_client_get_default_database(session->client.get()));
  session->collection.reset(
      mongoc_database_get_collection(session->database.get(), address_.collection.c_str()));
  session_ = std::move(session);
  return {};
}

template <class T>
Result<T> Client::call(Result<T> (*work)(Session&), const std::stop_token& cancel) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> future = promise.get_future();
  // Only a success gives the session back. A client that has failed would wait 5 s before it tried again.
  const std::shared_ptr<Session> lent = std::exchange(session_, nullptr);
  std::jthread thread(
      [session = lent, work, outcome = std::move(promise)] mutable { outcome.set_value(work(*session)); });
  while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (!cancel.stop_requested()) continue;
    thread.detach();
    return unavailable("cancelled");
  }
  Result<T> result = future.get();
  if (result) session_ = lent;
  return result;
}

Result<std::vector<WriteError>> Client::write(std::span<const Write> writes, const std::stop_token& cancel) {
  if (writes.empty()) return {};
  WEIR_TRY(open());
  const Document unordered(BCON_NEW("ordered", BCON_BOOL(false)));
  const Document unchecked(BCON_NEW("validate", BCON_BOOL(false)));
  const Document upsert(BCON_NEW("validate", BCON_BOOL(false), "upsert", BCON_BOOL(true)));
  session_->bulk.reset(
      mongoc_collection_create_bulk_operation_with_opts(session_->collection.get(), unordered.get()));
  mongoc_bulk_operation_t* bulk = session_->bulk.get();
  bson_error_t error;
  const auto add = [&](const Write& write) {
    if (write.action == Write::Action::insert)
      return mongoc_bulk_operation_insert_with_opts(bulk, View(write.document).get(), unchecked.get(),
                                                    &error);
    if (write.action == Write::Action::erase)
      return mongoc_bulk_operation_remove_many_with_opts(bulk, View(write.filter).get(), nullptr, &error);
    return mongoc_bulk_operation_replace_one_with_opts(bulk, View(write.filter).get(),
                                                       View(write.document).get(), upsert.get(), &error);
  };
  if (!std::ranges::all_of(writes, add)) return failure_of(error);
  return call(&Session::execute_bulk, cancel);
}

Status Client::require_collection(const std::stop_token& cancel) {
  WEIR_TRY(open());
  return call(&Session::find_collection, cancel);
}

Result<Buffer> Client::command(Bson command, const std::stop_token& cancel) {
  WEIR_TRY(open());
  session_->command = command;
  return call(&Session::run_command, cancel);
}

Status Client::find(Bson filter, Bson options) {
  WEIR_TRY(open());
  session_->cursor.reset(mongoc_collection_find_with_opts(session_->collection.get(), View(filter).get(),
                                                          View(options).get(), nullptr));
  return {};
}

Result<Buffer> Client::next(size_t bytes, const std::stop_token& cancel) {
  if (!session_->cursor) return Buffer();
  session_->wanted_bytes = bytes;
  return call(&Session::read_cursor, cancel);
}

Status Client::watch(Bson options, const std::stop_token& cancel) {
  WEIR_TRY(open());
  session_->command = options;
  return call(&Session::start_stream, cancel);
}

Result<Changes> Client::next_changes(size_t bytes, const std::stop_token& cancel) {
  session_->wanted_bytes = bytes;
  return call(&Session::read_stream, cancel);
}

}  // namespace weir::mongodb
