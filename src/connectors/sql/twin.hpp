#pragma once

#include <concepts>

#include "connectors/twins/naming.hpp"

namespace weir::connectors {

struct TableTwinSettings {
  config::Url production_url;
  std::string production_table;  ///< Empty for a query.
  config::Url url;
  std::string table;
  bool named = false;    ///< By the `twin` option.
  bool written = false;  ///< By this endpoint, which then needs the stamps' columns and the table to itself.
};

/// A table with production's columns, keys and indexes, and a column for each stamp.
std::unique_ptr<config::Twin> table_twin(TableTwinSettings settings, const Lane& lane);

/// As `twin_spec`, for a spec with a `table`.
template <class Spec>
Result<std::shared_ptr<const Spec>> sql_twin_spec(const Spec& spec) {
  if (spec.table.empty() && spec.named_twin.empty()) return nullptr;
  return twin_spec<Spec>(spec, [&](Spec& twin) {
    twin.table = twin_name(spec, spec.table);
    if constexpr (requires { twin.query; }) twin.query.clear();
  });
}

/// For `EndpointSpec::twins` of a spec that keeps the result of that as `twin`.
template <class Spec>
std::vector<std::unique_ptr<config::Twin>> sql_twins(const Spec& spec, const Lane& lane) {
  if (spec.twin == nullptr) return {};
  return only(table_twin({spec.url, spec.table, spec.twin->url, spec.twin->table, !spec.named_twin.empty(),
                          std::derived_from<Spec, config::SinkSpec>},
                         lane));
}

}  // namespace weir::connectors
