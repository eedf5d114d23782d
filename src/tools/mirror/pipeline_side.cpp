#include <algorithm>
#include <ranges>

#include "config/node_value.hpp"
#include "pipeline/replayer.hpp"
#include "record/json_writer.hpp"
#include "steps/lookup.hpp"
#include "tools/mirror/shared_lookups.hpp"
#include "tools/mirror/side.hpp"

namespace weir::tools::mirror {
namespace {

// Each pass has steps of its own, so that a duplicate check does not skip the second.
class PipelineSide final : public Side {
 public:
  PipelineSide(pipeline::Definition definition, const config::Expression& duration_ms, SideContext context)
      : definition_(std::move(definition)), duration_ms_(duration_ms), context_(std::move(context)) {}

  Result<Handlings> replay(const Replay& replay, const std::stop_token& cancel) override {
    pipeline::Replayer& pass =
        passes_
            .try_emplace(replay.pass, definition_, context_.lane, context_.store, context_.services.workers)
            .first->second;
    Handlings handlings = WEIR_TRY(pass.replay(replay.events, replay.last, cancel));
    if (!duration_ms_) return handlings;
    for (auto&& [event, handling] : std::views::zip(replay.events, handlings)) {
      const Result<Value> time = duration_ms_.single(event, config::fresh_scratch());
      if (!time) return within(describe(*event.record) + ": duration_ms", time.error());
      handling.seconds = time->is(Kind::number) ? std::optional(time->as_double() / 1000) : std::nullopt;
    }
    return handlings;
  }

 private:
  const pipeline::Definition definition_;
  const config::Expression& duration_ms_;
  const SideContext context_;
  std::map<size_t, pipeline::Replayer> passes_;
};

// The store's address and every option that can change an answer.
std::string identity_of(const config::Node& step, const config::Url& url) {
  const config::Node* options = step.find("lookup");
  const config::Node* from = options == nullptr ? nullptr : options->find("from");
  std::string identity =
      url.hosts.empty() ? std::filesystem::absolute(url.local_path()).lexically_normal().string() : url.text;
  if (from == nullptr || from->type != config::Node::Type::map) return identity;
  config::Node rest = *from;
  for (const char* name : {"url", "batch_size", "in_flight", "timeout"}) rest = rest.without(name);
  std::ranges::sort(rest.entries, {}, [](const config::Node::Entry& entry) { return entry.key.text; });
  Arena arena;
  return rest.entries.empty() ? identity : identity + to_json(config::to_value(rest, arena));
}

class PipelineSideSpec final : public SideSpec {
 public:
  void declare(config::Options& options) override {
    options.add("pipeline", file_, "A pipeline file, run in this process with no source and no sink.");
    options.add("duration_ms", duration_ms_,
                "For a pipeline: reads the time that this version took from the event, where it was "
                "recorded, in place of measuring it.");
  }

  Status prepare(const config::Node& /*node*/, config::Scope& scope) override {
    document_ = WEIR_TRY(config::load_yaml_file(file_));
    config::Scope own{{.library_paths = scope.jq.library_paths}};
    definition_ = WEIR_TRY(pipeline::parse_definition(document_, own));
    return {};
  }

  Result<std::unique_ptr<Side>> open(const SideContext& context) const override {
    pipeline::Definition definition = definition_;
    for (size_t i = 0; i < definition.steps.size(); ++i) {
      const auto* lookup = dynamic_cast<const steps::LookupStepSpec*>(definition.steps[i].spec.get());
      if (lookup == nullptr) continue;
      const config::Node& steps = *document_.find("steps");
      const config::Node& written = steps.type == config::Node::Type::list ? steps.items.at(i) : steps;
      auto shared = std::make_shared<steps::LookupStepSpec>(*lookup);
      shared->from.spec =
          context.lookups.share(lookup->from.spec, identity_of(written, lookup->from.spec->url));
      definition.steps[i].spec = std::move(shared);
    }
    return std::make_unique<PipelineSide>(std::move(definition), duration_ms_, context);
  }

  std::string_view fingerprint() const override { return document_.document->text; }

 private:
  std::filesystem::path file_;
  config::Expression duration_ms_;
  config::Node document_;
  pipeline::Definition definition_;
};

}  // namespace

std::unique_ptr<SideSpec> pipeline_side() { return std::make_unique<PipelineSideSpec>(); }

}  // namespace weir::tools::mirror
