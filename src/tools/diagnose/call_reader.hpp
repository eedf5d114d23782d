#pragma once

#include <vector>

#include "record/batch.hpp"
#include "tools/diagnose/catalog.hpp"
#include "tools/diagnose/fields.hpp"

namespace weir::tools::diagnose {

/// The calls of one batch, in columns.
struct Calls {
  std::vector<uint64_t> traces;
  std::vector<std::string_view> trace_texts;  ///< In the batch.
  std::vector<Call> calls;
  std::vector<SpanIds> ids;  ///< Empty unless some call has any; then as long as the others.
};

/// Turns the records of one batch into calls. Names are looked up in a cache of the thread's own.
class CallReader {
 public:
  CallReader(const Settings& settings, Catalog& catalog, Batch& batch, Calls& out);

  Status read(const ByField<Value>& fields);

  /// Reads the batch's rows straight from their cells, if they are those of one delimited table, and returns
  /// whether they are. Throws if the table lacks a column that every call needs.
  bool read_table();

 private:
  struct Cache {
    const Catalog* catalog = nullptr;
    ByHash<SiteId> sites;
    ByHash<NameId> names;
  };

  template <class Fields>
  Status read_fields(const Fields& fields);
  Status read_outcome(Value code, Value error);
  template <class Fields>
  void read_ids(const Fields& fields);

  std::string_view text(Value value);
  template <bool padded>
  SiteId site(const SiteNames& names);
  SiteId new_site(SiteNames names, uint64_t key);
  NameId detail(std::string_view text);
  Result<bool> ask_user(Value code, Value error, const Call& call);

  const Settings& settings_;
  const bool with_logs_;
  Catalog& catalog_;
  Batch& batch_;
  Arena& arena_;
  Calls& out_;
  Cache& cache_;
};

}  // namespace weir::tools::diagnose
