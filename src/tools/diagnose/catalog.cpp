#include "tools/diagnose/catalog.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "tools/diagnose/short_text.hpp"

namespace weir::tools::diagnose {
namespace {

constexpr std::string_view other = "(other)";
constexpr NameId other_id = 1;
constexpr size_t most_names = UINT16_MAX;
constexpr size_t most_name_bytes = 200;
constexpr size_t most_methods_of_a_service = 500;
constexpr size_t bytes_learned_per_site = 2048;

bool is_word_byte(unsigned char c) { return std::isalnum(c) != 0 || c == '-'; }

// "42" and "9f86d081" are ids; "v2", "op17" and "sha256" are not.
bool is_id(std::string_view word) {
  const auto digits = std::ranges::count_if(word, [](unsigned char c) { return std::isdigit(c) != 0; });
  const bool hex = std::ranges::all_of(word, [](unsigned char c) { return std::isxdigit(c) != 0; });
  return digits == std::ssize(word) || digits >= 4 || (hex && word.size() >= 8);
}

}  // namespace

std::string without_ids(std::string_view method) {
  if (method.contains('/')) method = method.substr(0, method.find('?'));
  std::string result;
  while (!method.empty()) {
    const size_t length = std::ranges::find_if_not(method, is_word_byte) - method.begin();
    const std::string_view word = method.substr(0, std::max<size_t>(length, 1));
    result += length > 0 && is_id(word) ? "{id}" : word;
    method.remove_prefix(word.size());
  }
  return result;
}

Catalog::Catalog(const Settings& settings)
    : hosts_(settings.hosts.begin(), settings.hosts.end()),
      most_sites_(std::min<size_t>(settings.shares().operations / bytes_learned_per_site, UINT16_MAX)) {
  texts_.reserve(most_names);
  sites_.reserve(most_sites_);
  name("");
  name(other);
  site({other, other, other, ""});
}

NameId Catalog::add_name(std::string_view text, size_t limit) {
  const uint64_t hash = hash_of(text);
  if (const auto found = names_.find(hash); found != names_.end()) return found->second;
  if (texts_.size() >= limit) return other_id;
  texts_.push_back(abbreviate(text, most_name_bytes));
  return names_[hash] = texts_.size() - 1;
}

NameId Catalog::name(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  return add_name(text, most_names);
}

NameId Catalog::detail(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  return add_name(text, most_names / 2);
}

SiteId Catalog::site(const SiteNames& names) {
  const std::string_view host_name = host_at(trim(names.host.empty() ? names.address : names.host));
  const std::scoped_lock lock(mutex_);
  const NameId service = add_name(names.service.empty() ? host_name : trim(names.service), most_names);
  const NameId host = add_name(host_name, most_names);
  auto& methods = operations_[service];
  const bool has_room = methods.size() < most_methods_of_a_service && sites_.size() < most_sites_ * 3 / 4;
  const std::string_view method = has_room || methods.contains(names.method) ? names.method : other;
  std::array key{service, add_name(method, most_names), host, add_name(names.address, most_names)};
  if (const auto found = site_ids_.find(key); found != site_ids_.end()) return found->second;
  if (sites_.size() == most_sites_) return 0;

  const auto id = static_cast<SiteId>(sites_.size());
  const SiteId operation = methods.emplace(method, id).first->second;
  sites_.push_back({service, key[1], host, operation, key[3], hash_of_address(names.address)});
  return site_ids_[key] = id;
}

size_t Catalog::site_count() const {
  const std::scoped_lock lock(mutex_);
  return sites_.size();
}

std::string_view Catalog::host_at(std::string_view address) const {
  const auto found = hosts_.find(address);
  return found == hosts_.end() ? address : found->second;
}

}  // namespace weir::tools::diagnose
