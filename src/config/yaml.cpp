#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <unordered_set>
#include <utility>

#include "base/file.hpp"
#include "base/secret.hpp"
#include "base/text.hpp"
#include "config/node.hpp"

namespace weir::config {
namespace {

constexpr size_t max_file_bytes = size_t{16} << 20;
// Aliases can make a small file expand without end.
constexpr size_t max_nodes = 1'000'000;
constexpr size_t max_depth = 100;

bool is_variable_name(std::string_view name) {
  return !name.empty() &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") ==
             std::string_view::npos;
}

// `${NAME}` and `${NAME:-default}`; `$${` is a literal `${`.
Result<std::string> interpolate(const Node& node) {
  std::string result;
  std::string_view rest = node.text;
  for (size_t start = rest.find("${"); start != std::string_view::npos; start = rest.find("${")) {
    const bool escaped = start > 0 && rest[start - 1] == '$';
    result += rest.substr(0, start);
    rest.remove_prefix(start + 2);
    if (escaped) {
      result += '{';
      continue;
    }
    const size_t end = rest.find('}');
    const std::string_view inside = rest.substr(0, end);
    const size_t separator = inside.find(":-");
    const std::string name(inside.substr(0, separator));
    if (end == std::string_view::npos || !is_variable_name(name)) {
      return node.error(
          "write a variable as ${{NAME}} or ${{NAME:-default}}, or $${{ for the characters ${{");
    }
    const char* value = std::getenv(name.c_str());
    const bool has_default = separator != std::string_view::npos;
    if (value == nullptr && !has_default) {
      return node.error("the environment variable {0} is not set; set it, or write ${{{0}:-default}}", name);
    }
    if (has_default && (value == nullptr || *value == '\0')) {
      result += inside.substr(separator + 2);
    } else {
      result += names_a_secret(name) ? Secret(value).reveal() : value;
    }
    rest.remove_prefix(end + 1);
  }
  return result.append(rest);
}

class Converter {
 public:
  explicit Converter(std::shared_ptr<const Document> document) : document_(std::move(document)) {}

  Node at(const YAML::Mark& mark) const {
    return {.document = document_,
            .line = static_cast<size_t>(std::max(0, mark.line)) + 1,
            .column = static_cast<size_t>(std::max(0, mark.column)) + 1};
  }

  Result<Node> convert(const YAML::Node& yaml, size_t depth) {
    Node node = at(yaml.Mark());
    if (++nodes_ > max_nodes || depth > max_depth) {
      return node.error("the file has more than {} values or nests deeper than {}", max_nodes, max_depth);
    }
    // Otherwise a value such as the password `!abc` would be read as empty.
    if (yaml.Tag().size() > 1 && yaml.Tag() != "tag:yaml.org,2002:str") {
      return node.error(
          "YAML reads a word that starts with ! as a tag, and weir has none; put the value in single quotes");
    }
    if (yaml.IsScalar()) {
      if (!is_utf8(yaml.Scalar())) return node.error("this is not UTF-8 text; save the file as UTF-8");
      text_bytes_ += yaml.Scalar().size();
      if (text_bytes_ > 4 * max_file_bytes)
        return node.error("aliases make the file longer than the limit of {} MiB", 4 * max_file_bytes >> 20);
      node.type = Node::Type::scalar;
      node.text = yaml.Scalar();
      node.text = WEIR_TRY(interpolate(node));
      node.quoted = yaml.Tag() != "?";
    } else if (yaml.IsSequence()) {
      node.type = Node::Type::list;
      for (const YAML::Node& item : yaml) node.items.push_back(WEIR_TRY(convert(item, depth + 1)));
    } else if (yaml.IsMap()) {
      node.type = Node::Type::map;
      WEIR_TRY(convert_entries(yaml, node, depth + 1));
    }
    return node;
  }

 private:
  Status convert_entries(const YAML::Node& yaml, Node& map, size_t depth) {
    std::vector<Node> merged;
    std::unordered_set<std::string> keys;
    for (const auto& entry : yaml) {
      Node key = WEIR_TRY(convert(entry.first, depth));
      Node value = WEIR_TRY(convert(entry.second, depth));
      if (key.type != Node::Type::scalar) return key.error("a key must be text; put an expression in quotes");
      if (!keys.insert(key.text).second) return key.error("\"{}\" is given twice", key.text);
      if (value.type == Node::Type::null)
        value = {.document = document_, .line = key.line, .column = key.column};
      if (key.text == "<<" && !key.quoted) {
        merged = value.type == Node::Type::list ? std::move(value.items) : std::vector{std::move(value)};
      } else {
        map.entries.push_back({std::move(key), std::move(value)});
      }
    }
    for (Node& base : merged) {
      if (base.type != Node::Type::map) return base.error("<< merges maps only");
      for (Node::Entry& entry : base.entries) {
        if (keys.insert(entry.key.text).second) map.entries.push_back(std::move(entry));
      }
    }
    return {};
  }

  std::shared_ptr<const Document> document_;
  size_t nodes_ = 0;
  size_t text_bytes_ = 0;
};

// The parser often notices a fault only on the line after it.
std::string likely_cause(std::string_view text, int error_line) {
  const std::vector<std::string_view> lines = split(text, '\n');
  for (const int number : {error_line, error_line - 1}) {
    if (number < 0 || std::cmp_greater_equal(number, lines.size())) continue;
    const std::string_view line = lines[number];
    const auto on_line = [&](std::string_view cause) { return fmt::format("line {} {}", number + 1, cause); };
    if (trim(line.substr(0, line.find(" #"))).ends_with(": -"))
      return on_line("has a bare -, which YAML reads as a list; write '-' in quotes for a standard stream");
    if (line.starts_with("```")) return on_line("is a Markdown code fence; remove it");
    if (line.contains("\u00a0")) return on_line("has a no-break space; type a plain one in its place");
    if (line.substr(0, line.find_first_not_of(" \t")).contains('\t'))
      return on_line("is indented with a tab; use spaces");
    if (trim(line).contains('\r'))
      return on_line("has old Mac line ends (CR); save the file with LF or CRLF");
  }
  return "indent with spaces, and put an expression that has ': ', '#' or braces in single quotes";
}

}  // namespace

Result<Node> load_yaml(Document document) {
  const auto shared = std::make_shared<const Document>(std::move(document));
  Converter converter(shared);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(shared->text);
    std::erase_if(documents, [](const YAML::Node& node) { return node.IsNull(); });
    if (documents.empty()) {
      const bool mac_line_ends = shared->text.contains('\r') && !shared->text.contains('\n');
      return converter.at({}).error("{}",
                                    mac_line_ends ? likely_cause(shared->text, 0) : "there is nothing in it");
    }
    if (documents.size() > 1) {
      return converter.at(documents[1].Mark())
          .error("a second YAML document starts here; give each its own file");
    }
    return converter.convert(documents.front(), 0);
  } catch (const YAML::Exception& error) {
    return converter.at(error.mark)
        .error("invalid YAML: {}; {}", error.msg, likely_cause(shared->text, error.mark.line));
  }
}

Result<Node> load_yaml_file(const std::filesystem::path& path) {
  return load_yaml({.name = path.string(),
                    .folder = path.parent_path(),
                    .text = WEIR_TRY(read_file(path, max_file_bytes))});
}

}  // namespace weir::config
