#include "pipeline/workflow.hpp"

#include <algorithm>

#include "pipeline/channel.hpp"

namespace weir::pipeline {
namespace {

Status check_apart(const Definition& earlier, const Definition& later) {
  if (earlier.name == later.name) {
    return config_error("{} and {} are both named \"{}\"; each pipeline needs a name of its own",
                        earlier.file.string(), later.file.string(), later.name);
  }
  for (const config::SinkSpec* mine : later.outputs()) {
    for (const config::SinkSpec* theirs : earlier.outputs()) {
      if (write_one_file(*mine, *theirs)) {
        return mine->url.node.error("{} writes to {} too; join them with a channel instead", earlier.name,
                                    mine->url.shown);
      }
    }
  }
  return {};
}

}  // namespace

Result<Definitions> load_workflow(std::span<const std::string> files, const config::Scope& scope) {
  Definitions definitions;
  for (const std::string& file : files) {
    auto definition = std::make_shared<const Definition>(WEIR_TRY(load_definition(file, scope)));
    for (const auto& earlier : definitions) WEIR_TRY(check_apart(*earlier, *definition));
    definitions.push_back(std::move(definition));
  }
  WEIR_TRY(connect_channels(definitions));
  return definitions;
}

Workflow::Workflow(const Definitions& definitions, const Services& services) {
  const Status connected = connect_channels(definitions);
  WEIR_ASSERT(connected);
  for (const auto& definition : definitions) {
    Member& member = members_.emplace_back(definition);
    if (auto pipeline = Pipeline::open(definition, services)) {
      member.pipeline = std::move(*pipeline);
    } else {
      log::error("{}: {}", definition->name, pipeline.error().message);
      member.result = Failure(pipeline.error());
      disconnect_channels(*definition);
    }
  }
}

void Workflow::start(const std::function<void()>& on_end) {
  for (const Member& member : members_) {
    if (member.pipeline != nullptr) member.pipeline->start(on_end);
  }
}

void Workflow::drain() {
  for (const Member& member : members_) {
    if (member.pipeline != nullptr) member.pipeline->drain();
  }
}

void Workflow::abandon() {
  for (const Member& member : members_) {
    if (member.pipeline != nullptr) member.pipeline->abandon();
  }
}

bool Workflow::collect() {
  for (Member& member : members_) {
    if (member.result || !member.pipeline->ended()) continue;
    const Status result = member.pipeline->wait();
    if (!result) log::error("{}: {}", member.definition->name, result.error().message);
    member.result = result;
  }
  return std::ranges::all_of(members_, [](const Member& member) { return member.result.has_value(); });
}

bool Workflow::is_ready() const {
  return std::ranges::all_of(members_, [](const Member& member) {
    return member.pipeline != nullptr &&
           (member.pipeline->is_ready() || member.pipeline->finished_its_input());
  });
}

}  // namespace weir::pipeline
