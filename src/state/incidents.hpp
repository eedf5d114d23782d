#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "state/store.hpp"

// A scope names one diagnosis, which several instances may share. Times are epoch microseconds of event time.

namespace weir::state {

struct StoredIncident {
  std::string id;
  std::string scope;
  int64_t since_us = 0;
  int64_t until_us = 0;
  Duration keep{};
  std::set<std::string> services;
  std::string at_fault;  ///< The service of its best cause.
};

/// Replaces the incidents of its scope that it overlaps and that involve its service at fault, and takes the
/// id of the first of them, so that instances agree on one. `document` gives the JSON for an id. Expired
/// incidents are removed.
Status save_incident(Store& store, const StoredIncident& incident,
                     FunctionRef<std::string(const std::string& id)> document);

struct IncidentQuery {
  std::string service;  ///< Any if empty.
  int64_t since_us = 0;
  int64_t until_us = INT64_MAX;
  std::string id;  ///< Any if empty.
};

/// The documents of those that have not expired, oldest first.
Result<std::vector<std::string>> find_incidents(Store& store, const IncidentQuery& query);

/// What one instance has counted in one window of one partition.
struct IncidentPart {
  std::string partition;
  int64_t window_us = 0;
  int64_t calls = 0;
  int64_t revision = 0;  ///< Differs whenever the document does.
  std::string document;
};

using PartRevisions = std::map<std::pair<std::string, int64_t>, int64_t>;

/// Each replaces the stored one of its partition and window, unless that counted more calls.
Status save_incident_parts(Store& store, const std::string& scope, std::span<const IncidentPart> parts);

/// All the parts of a scope. Those whose revision is in `known` come without a document; it is then updated.
Result<std::vector<IncidentPart>> load_incident_parts(Store& store, const std::string& scope,
                                                      PartRevisions& known);

/// Drops those of this scope that have not been saved for `age`, and any that no one has saved for a day.
Status drop_incident_parts(Store& store, const std::string& scope, Duration age);

}  // namespace weir::state
