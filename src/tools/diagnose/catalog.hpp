#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tools/diagnose/call.hpp"
#include "tools/diagnose/hashing.hpp"
#include "tools/diagnose/settings.hpp"

namespace weir::tools::diagnose {

/// One method of one service on one host.
struct Site {
  NameId service;
  NameId method;
  NameId host;
  SiteId operation;  ///< The first site with this service and method, which stands for them all.
  NameId address;
  uint32_t address_hash;  ///< As `Call::peer` has it.
};

struct SiteNames {
  std::string_view service;
  std::string_view method;
  std::string_view host;
  std::string_view address;
};

/// `method` with `{id}` for each number, UUID and the like, and without a query.
std::string without_ids(std::string_view method);

/// Numbers the names and sites that calls mention. Past its limits, new ones are "(other)". Any thread may
/// use it, and what it has given out never moves.
class Catalog {
 public:
  explicit Catalog(const Settings& settings);

  NameId name(std::string_view text);
  /// For texts that may have no end, such as codes and log lines. They cannot crowd out services and hosts.
  NameId detail(std::string_view text);
  /// `names.method` has no ids in it.
  SiteId site(const SiteNames& names);

  std::string_view text(NameId name) const { return texts_.data()[name]; }
  const Site& operator[](SiteId site) const { return sites_.data()[site]; }
  size_t site_count() const;

  /// What `hosts:` calls an address, or else the address.
  std::string_view host_at(std::string_view address) const;

 private:
  NameId add_name(std::string_view text, size_t limit);

  std::map<std::string, std::string, std::less<>> hosts_;
  const size_t most_sites_;

  mutable std::mutex mutex_;
  std::vector<std::string> texts_;
  ByHash<NameId> names_;
  std::vector<Site> sites_;
  std::map<std::array<NameId, 4>, SiteId> site_ids_;
  std::map<NameId, std::map<std::string, SiteId, std::less<>>> operations_;  // by service and method
};

}  // namespace weir::tools::diagnose
