#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace weir::config {

/// A YAML file, or text from the command line.
struct Document {
  std::string name;              ///< As messages show it.
  std::filesystem::path folder;  ///< Relative paths start here.
  std::string text;
};

/// A YAML value that knows where it was written, with `${NAME}` already replaced.
struct Node {
  enum class Type : uint8_t { null, scalar, list, map };
  struct Entry;

  Type type = Type::null;
  std::string text;     ///< A scalar's.
  bool quoted = false;  ///< Whether a scalar was written in quotes or as a block, and so is a string.
  std::vector<Node> items;
  std::vector<Entry> entries;  ///< In the order written; keys are scalars, and differ.

  std::shared_ptr<const Document> document;
  size_t line = 0;  ///< From 1; 0 if it was not read from YAML.
  size_t column = 0;

  /// A map's value, or null.
  const Node* find(std::string_view key) const;
  /// A map without one of its keys.
  Node without(std::string_view key) const;

  /// "orders.yaml:7:5".
  std::string place() const;
  /// The place of a line and column within a scalar's text, or failing that of the scalar.
  std::string place_within(size_t text_line, size_t text_column) const;

  /// A configuration error at this place.
  template <class... Args>
  Failure error(fmt::format_string<Args...> format, Args&&... arguments) const {
    return within(place(), config_error(format, std::forward<Args>(arguments)...).error());
  }
};

struct Node::Entry {
  Node key;
  Node value;
};

Result<Node> load_yaml_file(const std::filesystem::path& path);
Result<Node> load_yaml(Document document);

/// A value from the command line, named `name` in messages: inline YAML if it starts with `{`, and otherwise
/// a scalar taken exactly as it is.
Result<Node> load_argument(std::string name, std::string text);

/// A scalar taken exactly as it is.
Node scalar_argument(std::string name, std::string text);

}  // namespace weir::config
