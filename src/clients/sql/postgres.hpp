#pragma once

#include "clients/sql/connection.hpp"

namespace weir::sql {

/// Results are text, except that integers and `bytea` come as such.
class PostgresConnection : public Connection {
 public:
  /// Runs `COPY ... FROM STDIN`. `next` gives the data piece by piece, and nothing at its end.
  virtual Status copy_in(const std::string& text, FunctionRef<std::string_view()> next) = 0;
};

/// Whether libpq can read the URL. Touches no network.
Status check_postgres_url(const std::string& url);

Result<std::unique_ptr<PostgresConnection>> connect_postgres(const std::string& url, Duration timeout,
                                                             const std::stop_token& cancel);

/// Decodes `bytea` as the server writes it, into room for half as many bytes.
std::string_view decode_bytea(std::string_view text, char* room);

}  // namespace weir::sql
