#include "tools/diagnose/host_names.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::tools::diagnose {

bool is_address(std::string_view host) {
  return std::ranges::count(host, ':') > 1 ||
         host.find_first_not_of("0123456789.:") == std::string_view::npos;
}

std::string short_name(std::string_view host) {
  if (host.starts_with('[')) return to_lower(host.substr(1, host.find(']') - 1));
  if (std::ranges::count(host, ':') == 1) host = host.substr(0, host.find(':'));
  return to_lower(is_address(host) ? host : host.substr(0, host.find('.')));
}

std::string_view workload_of(std::string_view name) {
  // Kubernetes leaves vowels out of the names that it makes up.
  const auto is_made_up = [](std::string_view part) {
    return part.find_first_not_of("0123456789") == std::string_view::npos ||
           (part.size() >= 5 && part.find_first_of("aeiouy") == std::string_view::npos);
  };
  for (int parts = 0; parts < 2; ++parts) {
    const size_t dash = name.find_last_of("-_");
    if (dash == std::string_view::npos || !is_made_up(name.substr(dash + 1))) break;
    name = name.substr(0, dash);
  }
  return name;
}

}  // namespace weir::tools::diagnose
