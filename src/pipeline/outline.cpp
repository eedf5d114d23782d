#include "pipeline/outline.hpp"

#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::pipeline {
namespace {

// Spelled as a sink that writes there would spell it.
std::string address_of(const config::SourceSpec& source) {
  const config::Url& url = source.url;
  if (url.scheme != "file") return url.shown;
  std::error_code ignored;
  return std::filesystem::weakly_canonical(absolute(url.local_path(), ignored), ignored);
}

Value outline_of(const Definition& pipeline, Arena& arena) {
  const auto text = [&](std::string_view content) {
    return Value::string_or_bytes(arena.copy(redact(content)));
  };
  ArrayBuilder components(arena);
  const auto add = [&](std::string_view role, std::string_view name, std::string_view kind,
                       const config::Url* url = nullptr, std::string_view address = {}) {
    ObjectBuilder component(arena);
    component.set("role", text(role));
    component.set("name", text(name));
    component.set("kind", text(kind));
    if (url != nullptr) component.set("url", text(url->shown));
    if (url != nullptr && url->path != "-") component.set("address", text(address));
    components.add(component.finish());
  };
  const auto add_sink = [&](std::string_view role, const config::SinkEndpoint& sink) {
    add(role, sink.name, sink.spec->url.scheme, &sink.spec->url, sink.spec->address());
  };
  const config::SourceSpec& source = *pipeline.source.spec;
  add("source", source_name, source.url.scheme, &source.url, address_of(source));
  for (const config::StepEntry& step : pipeline.steps) add("step", step.name, step.kind);
  for (const config::SinkEndpoint& sink : pipeline.sinks) add_sink("sink", sink);
  if (pipeline.dead_letters) add_sink("dead_letters", *pipeline.dead_letters);

  ObjectBuilder outline(arena);
  outline.set("name", text(pipeline.name));
  outline.set("file", text(pipeline.file.native()));
  outline.set("components", components.finish());
  return outline.finish();
}

}  // namespace

state::ProcessInfo describe_workflow(const Definitions& pipelines) {
  state::ProcessInfo info{.command = "run"};
  Arena arena;
  ArrayBuilder outlines(arena);
  for (const auto& pipeline : pipelines) {
    info.pipelines.push_back(pipeline->name);
    outlines.add(outline_of(*pipeline, arena));
  }
  info.outlines = to_json(outlines.finish());
  return info;
}

}  // namespace weir::pipeline
