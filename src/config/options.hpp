#pragma once

#include <concepts>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.hpp"
#include "base/units.hpp"
#include "config/node.hpp"
#include "jq/program.hpp"

// A component declares each option once, bound to the member that takes its value:
//
//   void declare(config::Options& options) override {
//     options.add("timeout", timeout_, "How long one request may take.");
//     options.add("method", method_, "The HTTP method.").one_of({"POST", "PUT"});
//   }
//
// Parsing, errors, the JSON Schema, the reference pages and the hiding of secrets all follow from that. The
// member's initial value is the default.

namespace weir::config {

/// What the options read so far add to the meaning of the next ones.
struct Scope {
  /// Expressions are compiled with these. A step that sets variables adds their names.
  jq::CompileOptions jq;
};

class Options;

/// What an option's value looks like, for the schema and the reference pages.
struct Shape {
  /// "text", "secret", "path", "duration", "size", "boolean", "integer", "number", "expression", "list",
  /// "map", "object", "any", or the name of a kind of component, such as "sink".
  std::string_view type;
  std::vector<Shape> item;                 ///< For a list or map: one entry.
  std::shared_ptr<const Options> members;  ///< For an object.
};

/// Specialise this to make a type usable as an option: `shape()`, `parse(node, scope, T&)`, and if the type
/// has defaults worth showing, `show(const T&)`.
template <class T>
struct OptionType;

struct Option {
  std::string name;
  std::string_view description;
  std::function<Shape()> shape;
  std::string default_text;  ///< Empty if there is none.
  std::vector<std::string> choices;
  bool is_required = false;
  std::optional<double> minimum;
  std::function<Status(const Node&, Scope&)> parse;

  Option& required() {
    is_required = true;
    return *this;
  }
  /// Any letter case is accepted; the member gets the spelling given here.
  Option& one_of(std::vector<std::string> values) {
    choices = std::move(values);
    return *this;
  }
  /// For numbers.
  Option& at_least(double value) {
    minimum = value;
    return *this;
  }
};

class Options {
 public:
  /// `description` is a sentence or two of Markdown, and a literal.
  template <class T>
  Option& add(std::string name, T& member, std::string_view description) {
    Option& option = options_.emplace_back(std::move(name), description, &OptionType<T>::shape);
    if constexpr (requires { OptionType<T>::show(member); })
      option.default_text = OptionType<T>::show(member);
    option.parse = [&member](const Node& node, Scope& scope) {
      return OptionType<T>::parse(node, scope, member);
    };
    return option;
  }

  /// Reads a map, or nothing, into the members, in the order of their declaration. An unknown key is an
  /// error. `owner` completes "unknown option ... for": "a file sink".
  Status parse(const Node& map, Scope& scope, std::string_view owner) const;

  const std::deque<Option>& all() const { return options_; }

 private:
  std::deque<Option> options_;
};

#define WEIR_SCALAR_OPTION(Type, type_name)                        \
  template <>                                                      \
  struct OptionType<Type> {                                        \
    using Target = Type;                                           \
    static Shape shape() { return {type_name}; }                   \
    static Status parse(const Node& node, Scope&, Target& target); \
    static std::string show(const Target& value);                  \
  }

WEIR_SCALAR_OPTION(std::string, "text");
WEIR_SCALAR_OPTION(Secret, "secret");
WEIR_SCALAR_OPTION(std::filesystem::path, "path");  // relative to the file that names it
WEIR_SCALAR_OPTION(Duration, "duration");           // above zero
WEIR_SCALAR_OPTION(ByteSize, "size");               // above zero
WEIR_SCALAR_OPTION(bool, "boolean");
WEIR_SCALAR_OPTION(int64_t, "integer");
WEIR_SCALAR_OPTION(size_t, "integer");
WEIR_SCALAR_OPTION(double, "number");
WEIR_SCALAR_OPTION(Node, "any");

#undef WEIR_SCALAR_OPTION

template <class T>
struct OptionType<std::optional<T>> {
  static Shape shape() { return OptionType<T>::shape(); }
  static Status parse(const Node& node, Scope& scope, std::optional<T>& target) {
    return OptionType<T>::parse(node, scope, target.emplace());
  }
};

/// A list; one value alone is a list of one.
template <class T>
struct OptionType<std::vector<T>> {
  static Shape shape() { return {"list", {OptionType<T>::shape()}}; }
  static Status parse(const Node& node, Scope& scope, std::vector<T>& target) {
    target.clear();
    if (node.type == Node::Type::null) return {};
    if (node.type != Node::Type::list) return OptionType<T>::parse(node, scope, target.emplace_back());
    for (const Node& item : node.items) WEIR_TRY(OptionType<T>::parse(item, scope, target.emplace_back()));
    return {};
  }
};

/// A map whose keys the user chooses, in the order written. Values under a key such as `sasl.password` or
/// `Authorization` are hidden as secrets.
template <class T>
struct Entries : std::vector<std::pair<std::string, T>> {};

template <class T>
struct OptionType<Entries<T>> {
  static Shape shape() { return {"map", {OptionType<T>::shape()}}; }
  static Status parse(const Node& node, Scope& scope, Entries<T>& target) {
    if (node.type != Node::Type::map) return node.error("expected a map of names to values");
    target.clear();
    for (const auto& [key, value] : node.entries) {
      if (std::same_as<T, std::string> && names_a_secret(key.text)) static_cast<void>(Secret(value.text));
      WEIR_TRY(OptionType<T>::parse(value, scope, target.emplace_back(key.text, T{}).second));
    }
    return {};
  }
};

/// A struct with options of its own.
template <class T>
  requires requires(T value, Options& options) { value.declare(options); }
struct OptionType<T> {
  static Shape shape() {
    const auto both = std::make_shared<std::pair<T, Options>>();
    both->first.declare(both->second);
    return {.type = "object", .members = {both, &both->second}};
  }
  static Status parse(const Node& node, Scope& scope, T& target) {
    Options options;
    target.declare(options);
    return options.parse(node, scope, "this section");
  }
};

}  // namespace weir::config
