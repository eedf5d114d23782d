#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "config/component.hpp"
#include "config/registry.hpp"

namespace weir::steps {
namespace {

struct Dictionary {
  boost::unordered_flat_map<std::string_view, std::string_view> new_names;
  boost::unordered_flat_map<std::string_view, std::string_view> old_names;
  bool reverse = false;
};

class Rename final : public PureStep {
 public:
  explicit Rename(const Dictionary& dictionary) : dictionary_(dictionary) {}

  void apply(Batch& batch) const override {
    std::erase_if(batch.rows, [&](Row& row) {
      Result<Value> body = renamed(row.body, batch.arena());
      if (body) {
        row.body = *body;
      } else {
        batch.refuse(row, std::move(body.error().message));
      }
      return !body;
    });
  }

 private:
  Result<Value> renamed(Value value, Arena& arena) const {
    if (value.is(Kind::array)) {
      const std::span<Value> elements = arena.copy(value.elements(arena));
      for (Value& element : elements) element = WEIR_TRY(renamed(element, arena));
      return Value::array(elements);
    }
    if (!value.is(Kind::object)) return value;
    const std::span<Member> members = arena.copy(value.members(arena));
    for (Member& member : members) {
      if (const auto name = dictionary_.new_names.find(member.name()); name != dictionary_.new_names.end()) {
        member.key = Value::string(name->second);
      } else {
        WEIR_TRY(check_kept(member.name(), value, arena));
      }
      member.value = WEIR_TRY(renamed(member.value, arena));
    }
    return Value::object(members);
  }

  // Going forward, even a lone key of a short name is a collision: a reader would give it the long one.
  Status check_kept(std::string_view name, Value object, Arena& arena) const {
    const auto rival = dictionary_.old_names.find(name);
    if (rival == dictionary_.old_names.end()) return {};
    if (dictionary_.reverse && !object.get(rival->second, arena).present()) return {};
    return bad_record(R"(the key "{}" collides with the new name of "{}"; rename it too, or choose another)",
                      name, rival->second);
  }

  const Dictionary& dictionary_;
};

class RenameSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options
        .add("keys", keys_,
             "A map of names to their short names, or the path of a YAML or JSON file that holds one.")
        .required();
    options.add("reverse", dictionary_.reverse, "Give the short names their long ones again.");
  }
  std::string_view shorthand() const override { return "keys"; }

  Status prepare(const config::Node& /*node*/, config::Scope& /*scope*/) override {
    if (keys_.type == config::Node::Type::scalar)
      keys_ = WEIR_TRY(config::load_yaml_file(keys_.document->folder / keys_.text));
    if (keys_.type != config::Node::Type::map) return keys_.error("expected a map of names to short names");
    for (const auto& [name, shorter] : keys_.entries) {
      if (shorter.type != config::Node::Type::scalar) return name.error("expected a short name for it");
      const auto [taken, is_new] = dictionary_.old_names.emplace(shorter.text, name.text);
      if (!is_new) {
        return shorter.error(R"("{}" and "{}" collide: both would become "{}")", taken->second, name.text,
                             shorter.text);
      }
      dictionary_.new_names.emplace(name.text, shorter.text);
    }
    if (dictionary_.reverse) dictionary_.new_names.swap(dictionary_.old_names);
    return {};
  }

  Result<Step> open(const Context&) const override { return std::make_shared<const Rename>(dictionary_); }

 private:
  config::Node keys_;
  Dictionary dictionary_;  // points into `keys_`
};

const bool registered = config::Registry<config::StepSpec>::add<RenameSpec>(
    {"rename"},
    "Shortens the keys of a record's objects, at every depth, from a dictionary. A record that has a key of "
    "a short name already is rejected, so the step can always be undone with `reverse`.");

}  // namespace
}  // namespace weir::steps
