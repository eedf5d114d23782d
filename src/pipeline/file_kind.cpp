#include "config/file_kind.hpp"

#include "pipeline/definition.hpp"
#include "record/json_writer.hpp"

namespace weir::pipeline {
namespace {

constexpr std::string_view sample_pipeline =
    R"(# Try it with `weir run` and `weir test`. `weir reference` describes every option.

# Any endpoint: a file, kafka://localhost:9092/orders, http://127.0.0.1:8080/orders, ...
from: {input}

# Every expression is jq.
steps:
  - filter: .status == "paid"
  - map: '{{id, total: (.items | map(.price * .quantity) | add)}}'

# One endpoint or a list of them; '-' is standard output.
to: '-'

tests:
  - name: a paid order gets its total
    input:
      - body: {{id: 1, status: paid, items: [{{price: 5, quantity: 2}}, {{price: 3, quantity: 1}}]}}
    expect:
      - body: {{id: 1, total: 13}}

  - name: other orders are dropped
    input:
      - body: {{id: 2, status: cancelled, items: []}}
    expect: []
)";

constexpr std::string_view sample_input =
    R"({"id":1,"status":"paid","items":[{"price":5,"quantity":2},{"price":3,"quantity":1}]}
{"id":2,"status":"cancelled","items":[]}
{"id":3,"status":"paid","items":[{"price":20,"quantity":1}]}
)";

constexpr std::string_view sample_converter =
    R"yaml(# Keeps a small copy of a table in Redis. `weir verify` checks the copy.
from:
  url: ${POSTGRES:-postgres://localhost/shop}   # or mongodb://, or a topic of changes
  changes: public.products
  group: v1                                     # a new name rebuilds the target
steps:
  - filter: .stock > 0                          # a row that stops passing is deleted
  - map: '{n: .name, p: .price}'
to:
  url: ${REDIS:-redis://localhost:6379}
  key: '"p:\($key)"'                            # from $key, since a delete has no fields

tests:
  - name: a product becomes its name and price
    input:
      - {key: '1', body: {id: 1, name: Kettle, price: 30, stock: 4}}
    expect:
      - {key: 'p:1', body: {n: Kettle, p: 30}}
)yaml";

constexpr std::string_view sample_ingest =
    R"(# Ingests the files in inbox/: Parquet, CSV or JSON lines. Add `watch: true` to keep going, or read
# s3://bucket/inbox/ or sqs://notifications instead.
from:
  url: inbox/
  archive: lake/bronze/ # an exact copy of each file
  reports: status/ # what became of its rows

steps:
  - validate:
      columns: {environmentId: string, key: string, timestamp: int64, value: 'double?'}
      rules:
        - code: INVALID_TIMESTAMP
          check: .timestamp > 1e12
          explanation: A timestamp is in milliseconds since 1970.

to:
  - {url: lake/silver/valid=true/, format: parquet}
  - {url: lake/events/, format: parquet}

# The sample has one invalid row, so the run ends with exit status 3.
dead_letters: {url: lake/silver/valid=false/, format: parquet}
)";

constexpr std::string_view sample_events = R"(environmentId,key,timestamp,value
5f3a9c01,checkout,1767225600000,19.90
5f3a9c01,signup,1767225660000,
5f3a9c01,checkout,1767225720,5
)";

class PipelineFile : public config::FileKind {
 public:
  config::Shape shape() const override { return config::OptionType<Definition>::shape(); }

  Status check(const config::Node& document, config::Scope& scope) const override {
    WEIR_TRY(parse_definition(document, scope));
    return {};
  }

  Result<std::vector<std::shared_ptr<const config::EndpointSpec>>> endpoints(
      const config::Node& document, config::Scope& scope) const override {
    const auto pipeline = std::make_shared<Definition>(WEIR_TRY(parse_definition(document, scope)));
    std::vector<std::shared_ptr<const config::EndpointSpec>> all;
    for (const config::EndpointSpec* endpoint : pipeline->endpoints()) all.emplace_back(pipeline, endpoint);
    return all;
  }

  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    const std::string input = name.stem().string() + "-input.jsonl";
    return {{name, fmt::format(sample_pipeline, fmt::arg("input", to_json(Value::string(input))))},
            {input, std::string(sample_input)}};
  }

  std::string_view command() const override { return "run"; }
};

class IngestFile final : public PipelineFile {
 public:
  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    return {{name, std::string(sample_ingest)}, {"inbox/sample.csv", std::string(sample_events)}};
  }
  bool is_only_a_sample() const override { return true; }
};

class ConverterFile final : public PipelineFile {
 public:
  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    return {{name, std::string(sample_converter)}};
  }
};

const bool registered =
    config::FileKinds::add<PipelineFile>(
        {"pipeline"}, "A pipeline carries records from a source, through steps, to sinks.") &&
    config::FileKinds::add<ConverterFile>(
        {"converter"}, "A pipeline that keeps a copy of a table up to date from its changes.");

const bool ingest_registered =
    config::FileKinds::add<IngestFile>({"ingest"}, "A pipeline that ingests files, with a report for each.");

}  // namespace
}  // namespace weir::pipeline
