#pragma once

#include <optional>
#include "clients/sql/connection.hpp"

namespace weir::sql {

/// Results are text, except that integers and `bytea` come as such.
class PostgresConnection : public Connection {
 public:
  /// Runs `COPY ... FROM STDIN`. `next` gives the data piece by piece, and nothing at its end.
  virtual Status copy_in(const std::string& text, FunctionRef<std::string_view()> next) = 0;
  /// Runs `COPY ... TO STDOUT`. `read` takes each line, without its end. If it returns false, that is an
  /// error, and the connection is of no further use.
  virtual Status copy_out(const std::string& text, FunctionRef<bool(std::string_view)> read) = 0;

  /// The fields of the first row that a command gives. A replication connection takes no other kind.
  virtual Result<std::vector<std::string>> command(const std::string& text) = 0;
  /// Sends a command that the server answers with a stream of messages.
  virtual Status start_copy(const std::string& text) = 0;
  /// The next message, valid until the next call; an empty one at the end; nothing if none comes in `wait`.
  virtual Result<std::optional<std::string_view>> read_copy(Duration wait) = 0;
  /// An empty message ends this side's part.
  virtual Status write_copy(std::string_view message) = 0;
};

/// Whether libpq can read the URL. Touches no network.
Status check_postgres_url(const std::string& url);

Result<std::unique_ptr<PostgresConnection>> connect_postgres(const std::string& url, Duration timeout,
                                                             const std::stop_token& cancel);

/// Decodes `bytea` as the server writes it, into room for half as many bytes.
std::string_view decode_bytea(std::string_view text, char* room);

}  // namespace weir::sql
