#include "config/node_value.hpp"

#include "record/edit.hpp"
#include "record/json_reader.hpp"

namespace weir::config {
namespace {

Value scalar_value(const Node& node, Arena& arena) {
  const std::string& text = node.text;
  if (!node.quoted) {
    if (text == "true" || text == "True" || text == "TRUE") return Value::boolean(true);
    if (text == "false" || text == "False" || text == "FALSE") return Value::boolean(false);
    if (const auto parsed = parse_json(text, arena); parsed && parsed->is(Kind::number)) return *parsed;
  }
  return Value::string_or_bytes(arena.copy(text)).stable();
}

}  // namespace

Value to_value(const Node& node, Arena& arena) {
  if (node.type == Node::Type::scalar) return scalar_value(node, arena);
  if (node.type == Node::Type::list) {
    ArrayBuilder array(arena, node.items.size() + 1);
    for (const Node& item : node.items) array.add(to_value(item, arena));
    return array.finish();
  }
  if (node.type == Node::Type::null) return Value::null();
  // A node's keys differ.
  const std::span members(arena.allocate<Member>(node.entries.size()), node.entries.size());
  for (size_t i = 0; i < members.size(); ++i) {
    const auto& [key, value] = node.entries[i];
    members[i] = {Value::string(arena.copy(key.text)).stable(), to_value(value, arena)};
  }
  return Value::object(members);
}

}  // namespace weir::config
