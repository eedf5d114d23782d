#include "tools/record/job.hpp"

#include <algorithm>

#include "config/file_kind.hpp"
#include "pipeline/observer.hpp"
#include "record/json_writer.hpp"

namespace weir::tools::record {
namespace {

constexpr std::string_view sample_job = R"(# Try it with `weir record`.

# Any source. A topic is read without joining its consumer group.
from: {input}
to: sample.jsonl  # or sample.csv, or s3://bucket/sample.jsonl
count: 1000

# Masks each body before it is kept.
map: .email = "someone@example.com"

# Takes a fresh sample every day, until it is stopped.
# every: 24h
)";

constexpr std::string_view sample_input = R"({"id":1,"email":"first@example.org","total":13}
{"id":2,"email":"second@example.org","total":20}
)";

bool has_columns(const config::Node& endpoint, const config::Url& url) {
  const config::Node* format = endpoint.find("format");
  const std::string name =
      to_lower(format == nullptr ? url.path.substr(url.path.rfind('/') + 1) : "." + format->text);
  return std::ranges::any_of(std::array{".csv", ".tsv", ".parquet"},
                             [&](const char* kind) { return name.contains(kind); });
}

class JobFile final : public config::FileKind {
 public:
  config::Shape shape() const override { return config::OptionType<Job>::shape(); }

  Status check(const config::Node& document, config::Scope& scope) const override {
    WEIR_TRY(parse_job(document, scope));
    return {};
  }

  std::vector<Sample> samples(const std::filesystem::path& name) const override {
    const std::string input = name.stem().string() + "-input.jsonl";
    return {{name, fmt::format(sample_job, fmt::arg("input", to_json(Value::string(input))))},
            {input, std::string(sample_input)}};
  }

  std::string_view command() const override { return "record"; }
};

const bool registered = config::FileKinds::add<JobFile>(
    {"record"}, "A recording job takes a uniform sample of a source, for load tests and mirrors.");

}  // namespace

void Job::declare(config::Options& options) {
  options.add("from", from, "The source. No consumer group is joined, and nothing is committed.").required();
  options.add("to", to, "Where the sample goes. It replaces the one before.").required();
  options.add("count", count, "The size of the sample.").at_least(1);
  options.add("for", length,
              "How long to read. By default to the source's end, which for a topic is its present one, or "
              "until a signal comes.");
  options.add("every", every, "Takes a fresh sample this often, until a signal comes.");
  options.add("map", map, "Masks each body, before the sample is drawn. With `select` it also filters.");
  options.add("key", key, "Masks each key; it sees the masked body, and `$key`.");
  options.add("keep_headers", keep_headers,
              "Headers and query parameters to keep although they hold credentials.");
  options.add("drop_headers", drop_headers, "Further headers and query parameters to leave out.");
  options.add("seed", seed, "Makes the choice repeatable.");
}

Result<Job> parse_job(const config::Node& document, config::Scope scope) {
  Job job;
  scope.jq.library_paths.push_back(document.document->folder);
  scope.jq.variables.emplace_back("request");
  config::Options options;
  job.declare(options);
  WEIR_TRY(options.parse(document, scope, "a recording job"));

  config::Node source = *document.find("from");
  if (job.from.spec->url.scheme == "kafka" && !job.length && !job.every && source.find("until") == nullptr)
    source = pipeline::with_option(source, "until", "end");
  job.from.spec = WEIR_TRY(pipeline::parse_observed(source, scope));
  const config::SinkSpec& sink = *job.to.spec;
  if (job.from.spec->reads(sink.address()))
    return sink.url.node.error("the sample would write over its source");
  if (job.every && job.length > job.every) return document.error("`for` cannot be longer than `every`");
  job.to.name = "sample";
  job.as_table = has_columns(*document.find("to"), sink.url);
  return job;
}

}  // namespace weir::tools::record
