#include "tools/reference/schema.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "record/json_writer.hpp"
#include "tools/reference/catalog.hpp"

// Each function returns JSON text.

namespace weir::tools::reference {
namespace {

using config::Option;
using config::Shape;

constexpr std::string_view variable = R"({"type":"string","pattern":"\\$\\{"})";

std::string json_string(std::string_view text) { return to_json(Value::string(text)); }

template <class Range, class Function>
std::string each(const Range& items, Function text_of, std::string_view separator = ",") {
  std::vector<std::string> parts;
  parts.reserve(std::size(items));
  for (const auto& item : items) parts.push_back(text_of(item));
  return join(parts, separator);
}

// A regex for any of `words` in any letter case.
std::string any_case(std::span<const std::string> words) {
  const auto letter = [](unsigned char byte) {
    if (std::isalpha(byte) != 0) return fmt::format("[{:c}{:c}]", std::tolower(byte), std::toupper(byte));
    return fmt::format("[{:c}]", static_cast<char>(byte));
  };
  return "(" + each(words, [&](const std::string& word) { return each(word, letter, ""); }, "|") + ")";
}

std::string text_matching(const std::string& regex) {
  return fmt::format(R"({{"type":"string","pattern":{}}})", json_string(regex));
}

std::string object_schema(const config::Options& options, std::string_view more_properties = {});

std::string number_schema(std::string_view type, std::optional<double> minimum) {
  return fmt::format(R"({{"anyOf":[{{"type":"{}"{}}},{},{}]}})", type,
                     minimum ? fmt::format(R"(,"minimum":{})", *minimum) : "",
                     text_matching("^-?[0-9][0-9_.eE+-]*$"), variable);
}

std::string shape_schema(const Shape& shape, std::optional<double> minimum = {}) {
  const std::string_view type = shape.type;
  if (type == "any") return "{}";
  if (type == "integer" || type == "number") return number_schema(type, minimum);
  if (type == "object") return object_schema(*shape.members);
  if (type == "source" || type == "sink" || type == "lookup" || type == "step")
    return fmt::format(R"({{"$ref":"#/definitions/{}"}})", type);
  if (type == "map")
    return fmt::format(R"({{"type":"object","additionalProperties":{}}})", shape_schema(shape.item.front()));
  if (type == "list") {
    return fmt::format(R"({{"if":{{"type":["array","null"]}},"then":{{"items":{0}}},"else":{0}}})",
                       shape_schema(shape.item.front()));
  }
  if (type == "boolean") {
    const std::vector<std::string> words{"true", "false", "yes", "no", "on", "off"};
    return fmt::format(R"({{"anyOf":[{{"type":"boolean"}},{},{}]}})",
                       text_matching("^" + any_case(words) + "$"), variable);
  }
  if (type == "duration") return text_matching(R"(^\s*([0-9._]+\s*[^0-9\s]+\s*)+$|\$\{)");
  return R"({"type":["string","number","boolean"]})";
}

std::string option_schema(const Option& option) {
  std::string schema = shape_schema(option.shape(), option.minimum);
  if (!option.choices.empty()) {
    schema = fmt::format(R"({{"anyOf":[{{"enum":[{}]}},{},{},{{"type":["number","boolean"]}}]}})",
                         each(option.choices, json_string),
                         text_matching("^" + any_case(option.choices) + "$"), variable);
  }
  std::string description(option.description);
  if (!option.default_text.empty()) description += fmt::format(" Default: `{}`.", option.default_text);
  return fmt::format(R"({{"description":{},"allOf":[{}]}})", json_string(description), schema);
}

std::string object_schema(const config::Options& options, std::string_view more_properties) {
  std::vector<std::string> properties;
  std::vector<std::string> required;
  if (!more_properties.empty()) properties.emplace_back(more_properties);
  for (const Option& option : options.all()) {
    properties.push_back(json_string(option.name) + ":" + option_schema(option));
    if (option.is_required) required.push_back(json_string(option.name));
  }
  return fmt::format(R"({{"type":{},"properties":{{{}}},"required":[{}],"additionalProperties":false}})",
                     required.empty() ? R"(["object","null"])" : R"("object")", join(properties, ","),
                     join(required, ","));
}

// The URL decides which options there are. One that starts with a variable could be of any kind.
std::string endpoint_schema(const Family& family) {
  const auto variant = [](const Component& component) {
    std::string regex = "^" + any_case(component.names) + ":";
    if (std::ranges::contains(component.names, "file"))
      regex += R"(|^(?![A-Za-z0-9+]+://|[sS][qQ][lL][iI][tT][eE]:|\$\{))";
    const std::string url = fmt::format(R"("url":{{"description":{}}})", json_string(component.summary));
    return fmt::format(R"({{"if":{{"required":["url"],"properties":{{"url":{}}}}},"then":{}}})",
                       text_matching(regex), object_schema(*component.options, url));
  };
  const std::string variants = each(family.components, variant);
  return fmt::format(
      R"({{"if":{{"type":"object"}},"then":{{"required":["url"],"properties":{{"url":{{"type":"string"}}}},"allOf":[{}]}},"else":{{"type":"string"}}}})",
      variants.empty() ? "{}" : variants);
}

std::string step_schema(const Family& family) {
  const auto kind = [](const Component& step) {
    std::string schema = object_schema(*step.options);
    if (!step.shorthand.empty()) {
      const std::string bare =
          option_schema(*std::ranges::find(step.options->all(), step.shorthand, &Option::name));
      schema = step.options->all().size() == 1
                   ? bare
                   : fmt::format(R"({{"if":{{"type":"object"}},"then":{},"else":{}}})", schema, bare);
    }
    return fmt::format(R"({}:{{"description":{},"allOf":[{}]}})", json_string(step.names.front()),
                       json_string(step.summary), schema);
  };
  return fmt::format(
      R"({{"type":"object","additionalProperties":false,"properties":{{"name":{{"description":"Names the step in metrics, logs and dead letters.","type":["string","number"]}},{}}},)"
      R"("if":{{"required":["name"]}},"then":{{"minProperties":2,"maxProperties":2}},"else":{{"minProperties":1,"maxProperties":1}}}})",
      each(family.components, kind));
}

}  // namespace

std::string json_schema(const Shape& file, std::string_view summary) {
  const auto definition = [](const Family& family) {
    return json_string(family.type) + ":" +
           (family.type == "step" ? step_schema(family) : endpoint_schema(family));
  };
  return fmt::format(
      R"({{"$schema":"http://json-schema.org/draft-07/schema#","description":{},"allOf":[{}],"definitions":{{{}}}}})",
      json_string(summary), shape_schema(file), each(families(), definition));
}

}  // namespace weir::tools::reference
