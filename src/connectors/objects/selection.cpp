#include "connectors/objects/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.hpp"

namespace weir::connectors {
namespace {

// What Spark, Hadoop and Delta Lake keep beside their data.
bool is_bookkeeping(std::string_view part) {
  constexpr std::array<std::string_view, 6> names = {"_SUCCESS",         "_temporary", "_metadata",
                                                     "_common_metadata", "_delta_log", "_spark_metadata"};
  return std::ranges::contains(names, part);
}

bool is_hidden(std::string_view part) { return part.starts_with('.') || is_bookkeeping(part); }

bool match(std::span<const std::string> pattern, std::span<const std::string_view> parts, bool as_folder) {
  // A folder that matches stands for all that is under it.
  if (pattern.empty()) return std::ranges::none_of(parts, is_hidden);
  if (parts.empty()) return as_folder;
  if (pattern[0] == "**") {
    return match(pattern.subspan(1), parts, as_folder) ||
           (!is_hidden(parts[0]) && match(pattern, parts.subspan(1), as_folder));
  }
  const bool same = pattern[0] == parts[0] ||
                    (!is_bookkeeping(parts[0]) &&
                     ::fnmatch(pattern[0].c_str(), std::string(parts[0]).c_str(), FNM_PERIOD) == 0);
  return same && match(pattern.subspan(1), parts.subspan(1), as_folder);
}

std::vector<std::string_view> parts_of(std::string_view path) {
  std::vector<std::string_view> parts = split(path, '/');
  std::erase(parts, std::string_view());
  return parts;
}

}  // namespace

Selection::Selection(std::string base, std::string_view pattern)
    : name_(base + std::string(pattern)), folder_(std::move(base)) {
  const size_t wildcard = pattern.find_first_of("*?[");
  if (wildcard == std::string_view::npos) {
    folder_ = name_.empty() || name_.ends_with('/') ? name_ : name_ + '/';
    return;
  }
  const size_t literal = pattern.rfind('/', wildcard) + 1;
  folder_ += pattern.substr(0, literal);
  for (const std::string_view part : parts_of(pattern.substr(literal))) parts_.emplace_back(part);
}

bool Selection::matches(std::string_view name, bool as_folder) const {
  return name.starts_with(folder_) && match(parts_, parts_of(name.substr(folder_.size())), as_folder);
}

bool Selection::covers(std::string_view name) const { return name == name_ || matches(name, false); }

bool Selection::reaches(std::string_view folder) const { return matches(folder, true); }

bool Selection::overlaps(std::string_view name) const {
  if (!name.empty() && !name.ends_with('/')) return covers(name);
  if (name.ends_with(any_name)) {
    name.remove_suffix(any_name.size());
    if (folder_.starts_with(name)) return true;
  }
  return reaches(name);
}

std::vector<std::string> Selection::twins_among(std::span<const Object> objects) const {
  std::vector<std::string> twins;
  for (const Object& object : objects) {
    const size_t folder_size = object.name.rfind('/') + 1;
    if (folder_size > folder_.size() && std::string_view(object.name).substr(folder_size) == twin_marker)
      twins.push_back(object.name.substr(0, folder_size));
  }
  return twins;
}

Result<std::vector<Object>> Selection::find(ObjectStore& store, const std::stop_token& stop) const {
  if (!name_.empty() && !name_.ends_with('/')) {
    if (std::optional<Object> object = WEIR_TRY(store.find(name_, stop))) return std::vector{*object};
  }
  std::vector<Object> objects =
      WEIR_TRY(store.list(folder_, [this](std::string_view folder) { return reaches(folder); }, stop));
  const std::vector<std::string> twins = twins_among(objects);
  std::erase_if(objects, [&](const Object& object) {
    return !covers(object.name) ||
           std::ranges::any_of(twins, [&](const std::string& twin) { return object.name.starts_with(twin); });
  });
  std::ranges::sort(objects, [](const Object& left, const Object& right) {
    return ::strverscmp(left.name.c_str(), right.name.c_str()) < 0;
  });
  return objects;
}

}  // namespace weir::connectors
