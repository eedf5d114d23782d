#include "tools/test/stubs.hpp"

#include <algorithm>

#include "config/node_value.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "steps/lookup.hpp"

namespace weir::tools::test {
namespace {

using config::Node;

std::optional<std::string_view> text_of(const Node& node) {
  return node.type == Node::Type::null ? std::nullopt : std::optional<std::string_view>(node.text);
}

void add_input(const pipeline::TestInput& input, Batch& batch) {
  Arena& arena = batch.arena();
  std::vector<Header> headers;
  headers.reserve(input.headers.size());
  for (const auto& [name, value] : input.headers) headers.push_back({name, text_of(value)});
  const Envelope* envelope =
      arena.make(Envelope{.key = input.key.and_then(text_of),
                          .headers = arena.copy<Header>(headers),
                          .operation = input.tombstone ? Operation::erase : Operation::upsert});
  ObjectBuilder meta(arena);
  for (const auto& [name, value] : input.meta) meta.set(name, config::to_value(value, arena));
  const Origin* origin = batch.add_origin({"test", "input", meta.finish()});

  const std::string_view json = input.json ? std::string_view(*input.json) : std::string_view();
  Row row = batch.make_row({}, json, origin, batch.records() + 1, envelope);
  Result<Value> body = input.json   ? parse_json(json, arena)
                       : input.body ? config::to_value(*input.body, arena)
                                    : Value();
  if (body) {
    row.body = *body;
    batch.rows.push_back(row);
  } else {
    batch.refuse(row, std::move(body.error().message));
  }
}

class Inputs final : public Source {
 public:
  explicit Inputs(const pipeline::TestCase& test) : test_(test) {}

  Status run(Inlet& inlet, const std::stop_token&) override {
    Batch batch;
    for (const pipeline::TestInput& input : test_.inputs) add_input(input, batch);
    inlet.push(std::move(batch));
    return {};
  }

 private:
  const pipeline::TestCase& test_;
};

class InputsSpec final : public config::SourceSpec {
 public:
  explicit InputsSpec(const pipeline::TestCase& test) : test_(test) {}
  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context&) const override {
    return std::make_unique<Inputs>(test_);
  }

 private:
  const pipeline::TestCase& test_;
};

using Table = config::Entries<Node>;

class TableLookup final : public Lookup {
 public:
  explicit TableLookup(const Table* table) : table_(table) {}

  Status fetch(std::span<const std::string_view> keys, std::span<Result<Value>> answers, Arena& arena,
               const std::stop_token&) override {
    if (table_ == nullptr) {
      return fatal("it was asked for \"{}\", and the test gives it no table under \"lookups\"", keys.front());
    }
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto entry = std::ranges::find(*table_, keys[i], &Table::value_type::first);
      if (entry != table_->end()) answers[i] = config::to_value(entry->second, arena);
    }
    return {};
  }

 private:
  const Table* table_;
};

class TableSpec final : public config::LookupSpec {
 public:
  TableSpec(const config::LookupSpec& real, const Table* table) : table_(table) {
    url = real.url;
    in_flight = 1;
  }
  Result<std::unique_ptr<Lookup>> open(const Context&) const override {
    return std::make_unique<TableLookup>(table_);
  }

 private:
  const Table* table_;
};

}  // namespace

pipeline::Definition with_stubs(pipeline::Definition pipeline, const pipeline::TestCase& test) {
  pipeline.source.spec = std::make_shared<InputsSpec>(test);
  for (config::StepEntry& step : pipeline.steps) {
    const auto* lookup = dynamic_cast<const steps::LookupStepSpec*>(step.spec.get());
    if (lookup == nullptr) continue;
    const auto table =
        std::ranges::find_if(test.lookups, [&](const auto& entry) { return entry.first == step.name; });
    auto stubbed = std::make_shared<steps::LookupStepSpec>(*lookup);
    stubbed->from.spec = std::make_shared<TableSpec>(*lookup->from.spec,
                                                     table == test.lookups.end() ? nullptr : &table->second);
    step.spec = std::move(stubbed);
  }
  return pipeline;
}

}  // namespace weir::tools::test
