#include "config/options.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"

namespace weir::config {
namespace {

Result<std::string> scalar(const Node& node, std::string_view wanted) {
  if (node.type == Node::Type::scalar) return node.text;
  if (node.type == Node::Type::null) return node.error("expected {}, but no value is given", wanted);
  return node.error("expected {}, not a {}; if it is meant as text, put it in single quotes", wanted,
                    node.type == Node::Type::list ? "list" : "map");
}

template <class Number>
Status parse_number(const Node& node, std::string_view wanted, Number& target) {
  std::string text = WEIR_TRY(scalar(node, wanted));
  std::erase(text, '_');
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, target);
  if (error != std::errc{} || stop != end || !std::isfinite(target)) {
    return node.error("expected {}, not \"{}\"", wanted, node.text);
  }
  return {};
}

Status parse_option(const Option& option, Node value, Scope& scope) {
  if (!option.choices.empty() && value.type == Node::Type::scalar) {
    const auto choice = std::ranges::find_if(
        option.choices, [&](const std::string& known) { return equals_ignoring_case(known, value.text); });
    if (choice == option.choices.end()) {
      return value.error("{} cannot be \"{}\"; it is one of {}{}", option.name, value.text,
                         join(option.choices, ", "), suggestion(value.text, option.choices));
    }
    value.text = *choice;
  }
  WEIR_TRY(option.parse(value, scope));
  double number = 0;
  if (option.minimum && parse_number(value, "a number", number) && number < *option.minimum) {
    return value.error("{} must be at least {}", option.name, *option.minimum);
  }
  return {};
}

}  // namespace

Status Options::parse(const Node& map, Scope& scope, std::string_view owner) const {
  if (map.type == Node::Type::scalar || map.type == Node::Type::list) {
    return map.error("expected a map of options for {}", owner);
  }
  std::vector<std::string> names;
  names.reserve(options_.size());
  for (const Option& option : options_) names.push_back(option.name);
  for (const auto& [key, value] : map.entries) {
    if (std::ranges::contains(names, key.text)) continue;
    const std::string hint = suggestion(key.text, names);
    return key.error("unknown option \"{}\" for {}{}", key.text, owner,
                     hint.empty() ? "; the options are " + join(names, ", ") : hint);
  }
  for (const Option& option : options_) {
    if (const Node* value = map.find(option.name)) {
      WEIR_TRY(parse_option(option, *value, scope));
    } else if (option.is_required) {
      return map.error("{} needs \"{}\"", owner, option.name);
    }
  }
  return {};
}

Status OptionType<std::string>::parse(const Node& node, Scope&, Target& target) {
  target = WEIR_TRY(scalar(node, "text"));
  return {};
}
std::string OptionType<std::string>::show(const Target& value) { return value; }

Status OptionType<Secret>::parse(const Node& node, Scope&, Target& target) {
  target = Secret(WEIR_TRY(scalar(node, "text")));
  return {};
}
std::string OptionType<Secret>::show(const Target&) { return {}; }

Status OptionType<std::filesystem::path>::parse(const Node& node, Scope&, Target& target) {
  target = node.document->folder / WEIR_TRY(scalar(node, "a path"));
  return {};
}
std::string OptionType<std::filesystem::path>::show(const Target& value) { return value.string(); }

Status OptionType<Duration>::parse(const Node& node, Scope&, Target& target) {
  const auto duration = parse_duration(WEIR_TRY(scalar(node, "a duration")));
  if (!duration) return within(node.place(), duration.error());
  if (*duration == Duration::zero()) return node.error("the duration must be above zero");
  target = *duration;
  return {};
}
std::string OptionType<Duration>::show(const Target& value) {
  return value == Duration::zero() ? "" : format_duration(value);
}

Status OptionType<ByteSize>::parse(const Node& node, Scope&, Target& target) {
  const auto size = parse_size(WEIR_TRY(scalar(node, "a size")));
  if (!size) return within(node.place(), size.error());
  if (size->bytes == 0) return node.error("the size must be above zero");
  target = *size;
  return {};
}
std::string OptionType<ByteSize>::show(const Target& value) {
  return value.bytes == 0 ? "" : format_size(value.bytes);
}

Status OptionType<bool>::parse(const Node& node, Scope&, Target& target) {
  static constexpr std::array<std::string_view, 3> yes{"true", "yes", "on"};
  static constexpr std::array<std::string_view, 3> no{"false", "no", "off"};
  const std::string text = to_lower(WEIR_TRY(scalar(node, "true or false")));
  target = std::ranges::contains(yes, text);
  if (!target && !std::ranges::contains(no, text))
    return node.error("expected true or false, not \"{}\"", node.text);
  return {};
}
std::string OptionType<bool>::show(const Target& value) { return value ? "true" : "false"; }

Status OptionType<int64_t>::parse(const Node& node, Scope&, Target& target) {
  return parse_number(node, "a whole number", target);
}
std::string OptionType<int64_t>::show(const Target& value) { return std::to_string(value); }

Status OptionType<size_t>::parse(const Node& node, Scope&, Target& target) {
  return parse_number(node, "a whole number that is not negative", target);
}
std::string OptionType<size_t>::show(const Target& value) { return std::to_string(value); }

Status OptionType<double>::parse(const Node& node, Scope&, Target& target) {
  return parse_number(node, "a number", target);
}
std::string OptionType<double>::show(const Target& value) { return fmt::format("{}", value); }

Status OptionType<Node>::parse(const Node& node, Scope&, Target& target) {
  target = node;
  return {};
}
std::string OptionType<Node>::show(const Target&) { return {}; }

}  // namespace weir::config
