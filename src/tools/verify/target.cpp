#include "tools/verify/target.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "compare/differences.hpp"
#include "connectors/stores/keyed_rows.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"

namespace weir::tools::verify {
namespace {

using Holding = connectors::GuardedTarget::Holding;

// The glob of what starts with the leading text of an expression such as "p:\($key)".
std::string glob_of(std::string_view key) {
  key = trim(key);
  if (!key.starts_with('"') || key.contains('|')) return "*";
  return fmt::format("{}*", key.substr(1, key.find_first_of("\\\"*?[", 1) - 1));
}

// The sink's endpoint as a source, with those of its options that a source has too.
Result<std::shared_ptr<const config::SourceSpec>> reader_of(const Target& target, config::Node endpoint) {
  const config::Url& url = target.sink.spec->url;
  const auto spec =
      WEIR_TRY(config::Registry<config::SourceSpec>::find(url.scheme, "source", url.node))->make();
  config::Options options;
  spec->declare(options);
  std::erase_if(endpoint.entries, [&](const config::Node::Entry& entry) {
    const std::string& name = entry.key.text;
    return !std::ranges::contains(options.all(), name, &config::Option::name) || name == "format" ||
           name == "columns" || name == "delimiter";
  });
  endpoint.type = config::Node::Type::map;
  const auto set = [&](std::string name, config::Node value) {
    endpoint.entries.push_back({config::scalar_argument("verify", std::move(name)), std::move(value)});
  };
  set("url", url.node);
  if (target.guarded->holding() == Holding::bytes) {
    set("format", config::scalar_argument("verify", "raw"));
    set("match", config::scalar_argument("verify", glob_of(target.sink.spec->key.source())));
  }
  config::Scope scope;
  config::SourceEndpoint source;
  WEIR_TRY(config::OptionType<config::SourceEndpoint>::parse(endpoint, scope, source));
  return source.spec;
}

bool are_equal(Value expected, Value stored, Arena& scratch) {
  return compare::differences(expected, stored, scratch).empty();
}

// A column gives a value its own type: true becomes 1, "5" becomes 5, and an object becomes its JSON.
bool column_holds(Value expected, Value stored, Arena& scratch) {
  if (are_equal(expected, stored, scratch)) return true;
  if (!stored.present()) return false;
  if (expected.is(Kind::boolean) && stored.is(Kind::number))
    return expected.truthy() == (stored.as_double() != 0);
  if (expected.is(Kind::string) && stored.is(Kind::string)) {
    const std::optional<Timestamp> time = parse_time(expected.text(scratch));
    return time && time == parse_time(stored.text(scratch));
  }
  const auto parsed = [&](Value value) {
    return value.is(Kind::string) ? parse_json(value.text(scratch), scratch).value_or(value) : value;
  };
  return are_equal(parsed(expected), parsed(stored), scratch);
}

// A table may have more columns than the mapping fills.
bool row_holds(Value expected, Value stored, Arena& scratch) {
  if (!expected.is(Kind::object)) return false;
  return std::ranges::all_of(expected.members(scratch), [&](const Member& field) {
    Value column = stored.get(field.name(), scratch);
    for (const Member& other : stored.members(scratch)) {
      if (!column.present() && equals_ignoring_case(other.name(), field.name())) column = other.value;
    }
    return column_holds(field.value, column, scratch);
  });
}

}  // namespace

bool Target::holds(std::string_view expected, std::string_view stored, Arena& scratch) const {
  if (expected == stored) return true;
  const Result<Value> wanted = parse_json(expected, scratch);
  Result<Value> found = parse_json(stored, scratch);
  if (!wanted || !found) return false;
  if (guarded->holding() == Holding::row) return row_holds(*wanted, *found, scratch);
  if (guarded->holding() == Holding::document && wanted->is(Kind::object) && found->is(Kind::object)) {
    for (const std::string_view added : {std::string_view("_id"), connectors::stamp_field}) {
      if (!wanted->get(added, scratch).present()) found = without_member(*found, added, scratch);
    }
  }
  return are_equal(*wanted, *found, scratch);
}

Result<std::vector<Target>> targets_of(const pipeline::Definition& converter, const config::Node& document) {
  std::vector<Target> targets;
  const config::Node* to = document.find("to");
  for (size_t index = 0; index < converter.sinks.size(); ++index) {
    const config::SinkEndpoint& sink = converter.sinks[index];
    Target target{sink, dynamic_cast<const connectors::GuardedTarget*>(sink.spec.get())};
    if (target.guarded == nullptr) continue;
    target.reader =
        WEIR_TRY(reader_of(target, to->type == config::Node::Type::list ? to->items[index] : *to));
    targets.push_back(std::move(target));
  }
  if (targets.empty())
    return document.error("there is nothing to verify: no sink is Redis, a table, a collection or an index");
  return targets;
}

}  // namespace weir::tools::verify
