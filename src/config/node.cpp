#include "config/node.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::config {

const Node* Node::find(std::string_view key) const {
  const auto entry = std::ranges::find_if(entries, [&](const Entry& e) { return e.key.text == key; });
  return entry == entries.end() ? nullptr : &entry->value;
}

Node Node::without(std::string_view key) const {
  Node rest = *this;
  std::erase_if(rest.entries, [&](const Entry& e) { return e.key.text == key; });
  return rest;
}

std::string Node::place() const {
  return line == 0 ? document->name : fmt::format("{}:{}:{}", document->name, line, column);
}

std::string Node::place_within(size_t text_line, size_t text_column) const {
  if (line == 0) return fmt::format("{}:{}:{}", document->name, text_line, text_column);
  const auto written = split(document->text, '\n');
  const auto parsed = split(text, '\n');
  if (line > written.size() || text_line > parsed.size()) return place();
  // Quoting and folding can change a line, so it is looked for where it should be and trusted only if found.
  const std::string_view first = written[line - 1].substr(std::min(column - 1, written[line - 1].size()));
  const bool block = first.starts_with('|') || first.starts_with('>');
  const size_t at_line = line + text_line - (block ? 0 : 1);
  if (at_line > written.size()) return place();
  const size_t start = written[at_line - 1].find(parsed[text_line - 1], at_line == line ? column - 1 : 0);
  if (start == std::string_view::npos) return place();
  return fmt::format("{}:{}:{}", document->name, at_line, start + text_column);
}

Node scalar_argument(std::string name, std::string text) {
  return {.type = Node::Type::scalar,
          .text = std::move(text),
          .document = std::make_shared<Document>(Document{.name = std::move(name)})};
}

Result<Node> load_argument(std::string name, std::string text) {
  if (!text.starts_with('{')) return scalar_argument(std::move(name), std::move(text));
  return load_yaml({.name = std::move(name), .text = std::move(text)});
}

}  // namespace weir::config
