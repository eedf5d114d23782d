#pragma once

#include "connectors/objects/object_store.hpp"

namespace weir::connectors {

/// Ends the address of a sink that can write under any name in a folder, and so over any file there.
inline constexpr std::string_view any_name = "**/";

/// The file that marks a folder as a twin.
inline constexpr std::string_view twin_marker = ".weir-twin";

/// The objects that a name stands for: itself, all under it if it is a folder, or those that it matches as a
/// glob. Folders and wildcards skip hidden names, which start with a dot, and bookkeeping such as `_SUCCESS`.
/// They also skip twins, unless the name itself leads into one.
class Selection {
 public:
  /// `base` is empty or ends with a slash. It is put before `pattern`, and its characters are no wildcards.
  Selection(std::string base, std::string_view pattern);

  /// Sorted by name, with numbers in their order.
  Result<std::vector<Object>> find(ObjectStore& store, const std::stop_token& stop) const;

  /// Whether this object would be found, or, for a folder, an object that is written under it.
  bool overlaps(std::string_view name) const;

  /// The whole pattern.
  const std::string& name() const { return name_; }
  /// What precedes the first part with a wildcard, or else the name as a folder.
  const std::string& folder() const { return folder_; }
  bool is_glob() const { return !parts_.empty(); }

 private:
  std::vector<std::string> twins_among(std::span<const Object> objects) const;
  bool covers(std::string_view name) const;
  bool reaches(std::string_view folder) const;
  bool matches(std::string_view name, bool as_folder) const;

  std::string name_;
  std::string folder_;
  std::vector<std::string> parts_;  // those after `folder_`
};

}  // namespace weir::connectors
