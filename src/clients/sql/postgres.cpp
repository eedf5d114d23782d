#include "clients/sql/postgres.hpp"

#include <libpq-fe.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/arena.hpp"
#include "base/handle.hpp"
#include "base/log.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"
#include "clients/socket_wait.hpp"

namespace weir::sql {
namespace {

// A server that streams changes sends a packet for each, which is two thirds of its work. While the window is
// closed they gather into large ones. A narrow window closes whenever the reader naps, but would slow a long
// link.
void narrow_window(int socket) {
  constexpr int bytes = 64 << 10;
  constexpr uint32_t longest_round_trip_us = 250;
  tcp_info link{};
  socklen_t size = sizeof link;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &link, &size) == 0 &&
      link.tcpi_min_rtt < longest_round_trip_us)
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
}

using Reply = Handle<PGresult, PQclear>;

constexpr Oid bytea_oid = 17;
constexpr std::array<Oid, 3> integer_oids{20, 21, 23};

std::string first_line(std::string_view message) {
  return redact(trim(message.substr(0, message.find('\n'))));
}

ErrorKind kind_of(std::string_view state, bool may_write) {
  if (state == "25006" && may_write) return ErrorKind::unavailable;  // a standby that is not yet promoted
  static constexpr std::array data_faults{"21", "22", "23", "44", "P0", "54000", "54001"};
  // Also a right that is not yet granted.
  static constexpr std::array outages{"08", "28", "40", "53", "55P03", "55006", "57", "58", "25P", "42501"};
  const auto matches = [&](const char* prefix) { return state.starts_with(prefix); };
  if (std::ranges::any_of(data_faults, matches)) return ErrorKind::bad_record;
  return state.empty() || std::ranges::any_of(outages, matches) ? ErrorKind::unavailable : ErrorKind::fatal;
}

Failure error_of(const PGresult* reply, bool may_write) {
  const auto part = [&](int code) -> std::string_view {
    const char* text = PQresultErrorField(reply, code);
    return text != nullptr ? text : "";
  };
  std::string message(part(PG_DIAG_MESSAGE_PRIMARY));
  if (message.empty()) message = first_line(PQresultErrorMessage(reply));
  if (const std::string_view detail = part(PG_DIAG_MESSAGE_DETAIL); !detail.empty())
    message += fmt::format(" ({})", abbreviate(detail, 200));
  // Only COPY's context names the column whose value could not be read.
  const std::string_view context = part(PG_DIAG_CONTEXT);
  if (const size_t at = context.find(", column "); at != std::string_view::npos)
    message += context.substr(at, context.find(':', at) - at);
  // A column's type was changed under a prepared statement. A new connection prepares it again.
  if (part(PG_DIAG_SOURCE_FUNCTION) == "RevalidateCachedQuery") return unavailable("{}", message);
  return Failure({kind_of(part(PG_DIAG_SQLSTATE), may_write), std::move(message)});
}

class Session final : public PostgresConnection {
 public:
  ~Session() override { forget_statements(); }

  Status connect(const std::string& url) {
    // What the URL says overrides the entries before it.
    const std::array<const char*, 7> names{"keepalives_idle",
                                           "keepalives_interval",
                                           "keepalives_count",
                                           "application_name",
                                           "dbname",
                                           "client_encoding",
                                           nullptr};
    const std::array<const char*, 7> values{"30", "10", "3", "weir", url.c_str(), "UTF8", nullptr};
    link_.reset(PQconnectStartParams(names.data(), values.data(), 1));
    const Duration patience = std::min<Duration>(timeout, std::chrono::seconds(10));
    for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(get())) {
      if (PQstatus(get()) == CONNECTION_BAD) return lost();
      WEIR_TRY(wait_for_socket(PQsocket(get()), step == PGRES_POLLING_READING ? POLLIN : POLLOUT, patience,
                               cancel));
    }
    PQsetnonblocking(get(), 1);
    PQsetNoticeProcessor(get(), [](void*, const char* text) { log::debug("{}", first_line(text)); }, nullptr);
    return script("SET DateStyle = ISO; SET bytea_output = hex; SET extra_float_digits = 3");
  }

  Dialect dialect() const override { return Dialect::postgres; }
  Result<std::unique_ptr<Statement>> prepare(const std::string& text) override;

  Status script(const std::string& text) override {
    return finish(PQsendQuery(get(), text.c_str()), [](PGresult*) {});
  }

  bool in_transaction() const override {
    const PGTransactionStatusType status = PQtransactionStatus(get());
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
  }

  Status forbid_writes() override {
    may_write_ = false;
    return script("BEGIN READ ONLY");
  }

  Status copy_in(const std::string& text, FunctionRef<std::string_view()> next) override {
    WEIR_TRY(flush(PQsendQuery(get(), text.c_str())));
    const Reply start = WEIR_TRY(next_reply());
    if (PQresultStatus(start.get()) != PGRES_COPY_IN) {
      WEIR_TRY(finish(1, [](PGresult*) {}));
      return error_of(start.get(), may_write_);
    }
    for (std::string_view piece = next(); !piece.empty(); piece = next())
      WEIR_TRY(flush(PQputCopyData(get(), piece.data(), static_cast<int>(piece.size()))));
    return finish(PQputCopyEnd(get(), nullptr), [](PGresult*) {});
  }

  Status copy_out(const std::string& text, FunctionRef<bool(std::string_view)> read) override {
    WEIR_TRY(start_copy(text));
    for (;;) {
      const std::optional<std::string_view> line = WEIR_TRY(read_copy({}));
      if (!line) {
        WEIR_TRY(exchange(POLLIN));
      } else if (line->empty()) {
        return {};
      } else if (!read(line->substr(0, line->size() - 1))) {
        return unavailable("cancelled");
      }
    }
  }

  Result<std::vector<std::string>> command(const std::string& text) override {
    std::vector<std::string> fields;
    WEIR_TRY(finish(PQsendQuery(get(), text.c_str()), [&](PGresult* reply) {
      for (int column = 0; PQntuples(reply) > 0 && column < PQnfields(reply); ++column)
        fields.emplace_back(PQgetvalue(reply, 0, column));
    }));
    return fields;
  }

  Status start_copy(const std::string& text) override {
    WEIR_TRY(flush(PQsendQuery(get(), text.c_str())));
    const Reply start = WEIR_TRY(next_reply());
    const ExecStatusType kind = PQresultStatus(start.get());
    if (kind == PGRES_COPY_BOTH) narrow_window(PQsocket(get()));
    if (kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH) return {};
    WEIR_TRY(finish(1, [](PGresult*) {}));
    return error_of(start.get(), may_write_);
  }

  Result<std::optional<std::string_view>> read_copy(Duration wait) override {
    int size = PQgetCopyData(get(), std::out_ptr(message_), 1);
    if (size == 0) {
      pollfd wanted{.fd = PQsocket(get()), .events = POLLIN};
      if (wait > Duration::zero()) ::poll(&wanted, 1, static_cast<int>(to_milliseconds(wait)));
      if (PQconsumeInput(get()) == 0) return lost();
      size = PQgetCopyData(get(), std::out_ptr(message_), 1);
    }
    if (size > 0) return std::string_view(message_.get(), size);
    if (size == 0) return std::nullopt;
    if (size != -1) return lost();
    WEIR_TRY(finish(1, [](PGresult*) {}));
    return std::string_view();
  }

  Status write_copy(std::string_view message) override {
    return flush(message.empty() ? PQputCopyEnd(get(), nullptr)
                                 : PQputCopyData(get(), message.data(), static_cast<int>(message.size())));
  }

  /// Reads every reply to a request, given what libpq said to sending it.
  Status finish(int sent, FunctionRef<void(PGresult*)> take) {
    WEIR_TRY(flush(sent));
    Status status;
    while (const Reply reply = WEIR_TRY(next_reply())) {
      const ExecStatusType kind = PQresultStatus(reply.get());
      if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT) return fatal("COPY cannot be used as a query");
      if (kind != PGRES_FATAL_ERROR) {
        take(reply.get());
      } else if (status) {
        status = error_of(reply.get(), may_write_);
      }
    }
    return status;
  }

  PGconn* get() const { return link_.get(); }

  /// Statements that the server can forget, which it is told with the next one that is prepared.
  std::string deallocations;

 private:
  Failure lost() const { return unavailable("{}", first_line(PQerrorMessage(get()))); }

  Status exchange(short events) {
    WEIR_TRY(wait_for_socket(PQsocket(get()), events, timeout, cancel));
    if (PQconsumeInput(get()) == 0) return lost();
    return {};
  }

  Status flush(int sent) {
    if (sent != 1) return lost();
    while (const int unsent = PQflush(get())) {
      if (unsent < 0) return lost();
      WEIR_TRY(exchange(POLLIN | POLLOUT));
    }
    return {};
  }

  Result<Reply> next_reply() {
    while (PQisBusy(get()) != 0) WEIR_TRY(exchange(POLLIN));
    return Reply(PQgetResult(get()));
  }

  Handle<PGconn, PQfinish> link_;
  Handle<char, PQfreemem> message_;
  uint64_t prepared_ = 0;
  bool may_write_ = true;
};

class PostgresStatement final : public Statement {
 public:
  PostgresStatement(Session& session, std::string name) : session_(session), name_(std::move(name)) {}
  ~PostgresStatement() override { session_.deallocations += "DEALLOCATE " + name_ + ";"; }

  Status run(Fields parameters, RowReader read) override {
    const int sent = WEIR_TRY(send(parameters));
    // Rows can be of any size, so few are held at once.
    PQsetChunkedRowsMode(session_.get(), 16);
    bool wanted = true;
    return session_.finish(sent, [&](PGresult* reply) {
      row_.resize(PQnfields(reply));
      for (int row = 0, rows = PQntuples(reply); wanted && row < rows; ++row) {
        scratch_.reset();
        for (int column = 0; Field& field : row_) field = to_field(reply, row, column++);
        wanted = read(row_);
      }
    });
  }

  Result<std::vector<ResultColumn>> columns() override {
    std::vector<ResultColumn> all;
    WEIR_TRY(session_.finish(PQsendDescribePrepared(session_.get(), name_.c_str()), [&](PGresult* reply) {
      for (int column = 0; column < PQnfields(reply); ++column)
        all.emplace_back(PQfname(reply, column), std::to_string(PQftype(reply, column)));
    }));
    return all;
  }

 private:
  Result<int> send(Fields parameters) {
    std::vector<std::string> texts;
    texts.reserve(parameters.size());
    std::vector<const char*> values;
    std::vector<int> sizes;
    std::vector<int> binary;
    for (const Field& field : parameters) {
      if (field.type == Field::Type::text && field.bytes.contains('\0'))
        return bad_record("PostgreSQL cannot hold the character U+0000 in text");
      const std::string& text =
          texts.emplace_back(field.type == Field::Type::integer ? std::to_string(field.integer)
                             : field.type == Field::Type::real  ? fmt::to_string(field.real)
                                                                : std::string(field.bytes));
      values.push_back(field.type == Field::Type::null ? nullptr : text.c_str());
      sizes.push_back(static_cast<int>(text.size()));
      binary.push_back(field.type == Field::Type::blob ? 1 : 0);
    }
    return PQsendQueryPrepared(session_.get(), name_.c_str(), static_cast<int>(values.size()), values.data(),
                               sizes.data(), binary.data(), 0);
  }

  Field to_field(const PGresult* reply, int row, int column) {
    const std::string_view text(PQgetvalue(reply, row, column), PQgetlength(reply, row, column));
    if (text.empty() && PQgetisnull(reply, row, column) != 0) return {};
    const Oid type = PQftype(reply, column);
    if (type == bytea_oid)
      return Field::of_blob(decode_bytea(text, scratch_.allocate<char>(text.size() / 2)));
    if (!std::ranges::contains(integer_oids, type)) return {text};
    int64_t integer = 0;
    std::from_chars(text.begin(), text.end(), integer);
    return {integer};
  }

  Session& session_;
  std::string name_;
  std::vector<Field> row_;
  Arena scratch_;
};

Result<std::unique_ptr<Statement>> Session::prepare(const std::string& text) {
  if (!deallocations.empty()) WEIR_TRY(script(std::exchange(deallocations, {})));
  std::string name = fmt::format("weir_{}", ++prepared_);
  WEIR_TRY(finish(PQsendPrepare(get(), name.c_str(), text.c_str(), 0, nullptr), [](PGresult*) {}));
  return std::make_unique<PostgresStatement>(*this, std::move(name));
}

}  // namespace

Status check_postgres_url(const std::string& url) {
  Handle<char, PQfreemem> message;
  const Handle<PQconninfoOption, PQconninfoFree> options(PQconninfoParse(url.c_str(), std::out_ptr(message)));
  if (!options) return config_error("{}", first_line(message ? message.get() : "out of memory"));
  return {};
}

Result<std::unique_ptr<PostgresConnection>> connect_postgres(const std::string& url, Duration timeout,
                                                             const std::stop_token& cancel) {
  auto session = std::make_unique<Session>();
  session->timeout = timeout;
  session->cancel = cancel;
  WEIR_TRY(session->connect(url));
  return session;
}

std::string_view decode_bytea(std::string_view text, char* room) {
  const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
  char* end = room;
  for (size_t at = 2; at + 1 < text.size(); at += 2)  // after "\x"
    *end++ = static_cast<char>((digit(text[at]) << 4) | digit(text[at + 1]));
  return {room, end};
}

}  // namespace weir::sql
