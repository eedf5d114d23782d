#pragma once

#include "clients/sql/connection.hpp"
#include "connectors/changes/target.hpp"

namespace weir::connectors {

/// What a ledger needs of a table's sink.
class TableSink : public Sink {
 public:
  using Choose = FunctionRef<Result<std::vector<Message*>>(sql::Connection&)>;

  /// In one transaction: calls `choose`, and writes the messages that it returns.
  virtual Status write_chosen(Choose choose, const std::stop_token& cancel) = 0;
};

/// Keeps its stamps in the table `weir_versions`, which it creates if need be.
std::unique_ptr<Ledger> sql_ledger(TableSink& sink, const GuardedTarget& target, std::string_view table);

}  // namespace weir::connectors
