#pragma once

#include <string>
#include <string_view>

#include "config/expression.hpp"
#include "config/url.hpp"

namespace weir::connectors {

/// The path and query of a sink's requests: the URL's own, and what the `path` and `query` options add for a
/// row. Whatever a row holds stays one segment or one value, so it cannot leave the URL's prefix.
class Target {
 public:
  void declare(config::Options& options);
  Status prepare(const config::Url& url);

  /// Whether neither the URL nor an option gives a path or a query.
  bool is_bare() const { return literal_ == "/" && !path_ && !query_; }
  bool has_computed_path() const { return static_cast<bool>(path_); }

  /// The result lives in `arena`, or as long as this does.
  Result<std::string_view> of(const Row& row, Arena& scratch, Arena& arena) const;

 private:
  Status append_path(const Row& row, Arena& scratch, std::string& target) const;
  Status append_query(const Row& row, Arena& scratch, std::string& target) const;

  config::Expression path_;
  config::Expression query_;
  std::string literal_;
};

/// The path and query of a recorded `$request`, in `scratch`.
Result<std::string_view> recorded_target(Value request, Arena& scratch);

}  // namespace weir::connectors
