#include "pipeline/definition.hpp"

#include <set>
#include "connectors/http/results.hpp"
#include "pipeline/changes.hpp"

namespace weir::pipeline {
namespace {

// The steps' and sinks' names share one space, because a dead letter names any of them.
class Names {
 public:
  Status claim(const std::string& name, const config::Node& where) {
    if (name.empty() || taken_.insert(name).second) return {};
    return where.error("the name \"{}\" is taken; each step and sink needs its own", name);
  }

  // "map", then "map-2".
  void fill(std::string& name, const std::string& kind) {
    for (size_t number = 1; name.empty(); ++number) {
      const std::string candidate = number == 1 ? kind : fmt::format("{}-{}", kind, number);
      if (taken_.insert(candidate).second) name = candidate;
    }
  }

 private:
  std::set<std::string> taken_{std::string(source_name), std::string(router_name),
                               std::string(dead_letters_name)};
};

Status check_addresses(const Definition& pipeline) {
  const std::vector<const config::SinkSpec*> sinks = pipeline.outputs();
  for (size_t i = 0; i < sinks.size(); ++i) {
    const config::Url& url = sinks[i]->url;
    if (pipeline.source.spec->reads(sinks[i]->address())) {
      return url.node.error("{} is also this pipeline's input; write somewhere else", url.shown);
    }
    for (const config::SinkSpec* earlier : std::span(sinks).first(i)) {
      if (!write_one_file(*earlier, *sinks[i])) continue;
      return url.node.error("two sinks write to {}; give each its own, or join their conditions with \"or\"",
                            url.shown);
    }
  }
  return {};
}

}  // namespace

bool write_one_file(const config::SinkSpec& one, const config::SinkSpec& other) {
  if (one.url.scheme != "file" || one.url.path == "-") return false;
  return one.address() == other.address() && !one.address().starts_with("/dev/");
}

std::vector<const config::SinkSpec*> Definition::outputs() const {
  std::vector<const config::SinkSpec*> all;
  all.reserve(sinks.size() + 1);
  for (const config::SinkEndpoint& sink : sinks) all.push_back(sink.spec.get());
  if (dead_letters) all.push_back(dead_letters->spec.get());
  return all;
}

std::vector<const config::EndpointSpec*> Definition::endpoints() const {
  std::vector<const config::EndpointSpec*> all{source.spec.get()};
  for (const config::StepEntry& step : steps) all.append_range(step.spec->endpoints());
  all.append_range(outputs());
  return all;
}

void Definition::declare(config::Options& options) {
  options.add(
      "name", name,
      "Names the pipeline in logs, metrics and dead letters, and owns its saved positions. The default "
      "is the file's name.");
  options.add("modules", library_paths,
              "Folders in which `import` and `include` look, after the file's own folder.");
  options.add("from", source, "Where records come from.").required();
  options.add("steps", steps, "What is done to each record, in order.");
  options.add("to", sinks,
              "Where records go. Each sink gets every record that its `when` allows. Only a source that "
              "replies needs none.");
  options.add("dead_letters", dead_letters, "Where rejected records go, instead of the state store.");
  options.add("test_lane", test_lane, "Also process the records of open test runs, apart from production's.");
  options.add("buffer", buffer, "How much may be on its way through a lane before the source has to wait.");
  options.add("tests", tests, "Cases for `weir test`.");
}

Status Definition::complete(const config::Node& where) {
  if (const auto* replier = dynamic_cast<const connectors::Replier*>(source.spec.get())) {
    if (auto reply = replier->reply_sink()) sinks.push_back({std::move(reply)});
  }
  if (sinks.empty() && where.find("to") == nullptr) return where.error("a pipeline needs \"to\"");
  if (sinks.empty()) return where.error("\"to\" names no sink; write '-' in quotes for standard output");
  Names names;
  for (const config::StepEntry& step : steps) WEIR_TRY(names.claim(step.name, where));
  for (const config::SinkEndpoint& sink : sinks) WEIR_TRY(names.claim(sink.name, sink.spec->url.node));
  for (config::StepEntry& step : steps) names.fill(step.name, step.kind);
  for (config::SinkEndpoint& sink : sinks) names.fill(sink.name, sink.spec->url.scheme);
  if (dead_letters) dead_letters->name = dead_letters_name;
  WEIR_TRY(check_addresses(*this));
  return join_converter(*this);
}

Result<Definition> parse_definition(const config::Node& document, config::Scope& scope) {
  Definition pipeline;
  pipeline.file = std::filesystem::absolute(document.document->name).lexically_normal();

  // Expressions are compiled as they are read, so the folders of their modules are needed first.
  if (const config::Node* modules = document.find("modules")) {
    WEIR_TRY(
        config::OptionType<decltype(pipeline.library_paths)>::parse(*modules, scope, pipeline.library_paths));
  }
  scope.jq.library_paths.push_back(pipeline.file.parent_path());
  scope.jq.library_paths.append_range(pipeline.library_paths);

  config::Options options;
  pipeline.declare(options);
  WEIR_TRY(options.parse(document, scope, "a pipeline"));
  if (pipeline.name.empty()) pipeline.name = pipeline.file.stem();
  WEIR_TRY(pipeline.complete(document));
  warn_of_conditions_on_time(pipeline, document);
  if (const config::Node* tests = document.find("tests")) WEIR_TRY(check_test_cases(pipeline, *tests));
  return pipeline;
}

Result<Definition> load_definition(const std::filesystem::path& file, config::Scope scope) {
  return parse_definition(WEIR_TRY(config::load_yaml_file(file)), scope);
}

}  // namespace weir::pipeline
