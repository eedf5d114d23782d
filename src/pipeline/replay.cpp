#include "pipeline/replay.hpp"

#include <algorithm>

#include "formats/message_batch.hpp"
#include "formats/message_source.hpp"
#include "formats/oversized.hpp"
#include "pipeline/channel.hpp"
#include "pipeline/dead_letter.hpp"
#include "record/codes.hpp"
#include "record/relay.hpp"

namespace weir::pipeline {
namespace {

using SourcePointer = std::shared_ptr<const config::SourceSpec>;

// Why the letter of a source is not the whole of one record's own bytes, or nothing if it is. Anything else
// would parse as a record that never was.
std::string_view obstacle(Value letter, Arena& arena) {
  const auto field = [&](std::string_view name) { return dead_letter_field(letter, name, arena); };
  if (field("code") == codes::unreadable_file && field("position_name") == "file")
    return "it cannot be replayed, since it stands for a whole file; mend the file and have it read again";
  if (field("reason").ends_with(formats::only_start_is_kept))
    return "it cannot be replayed, since it holds only the start of its record";
  if (field("body_format") != "raw") return "it cannot be replayed, since its record had no bytes to parse";
  return {};
}

// The letter that takes this one's place keeps its code, and its first reason after the new one.
void refuse_again(Batch& batch, const Row& row, std::string_view reason, Value letter) {
  constexpr std::string_view mark = "; it was first rejected because: ";
  std::string_view first = dead_letter_field(letter, "reason", batch.arena());
  if (const size_t at = first.find(mark); at != std::string_view::npos) first.remove_prefix(at + mark.size());
  batch.refuse(row, reason == first ? std::string(reason) : fmt::format("{}{}{}", reason, mark, first),
               std::string(dead_letter_field(letter, "code", batch.arena())));
}

// Decodes the messages as their source would, and adds what comes of them to `batch`.
void add_decoded(Batch& batch, formats::MessageBatch& messages) {
  const auto decoded = std::make_shared<Batch>(messages.finish());
  decoded->decode(*decoded);
  batch.rows.append_range(decoded->rows);
  batch.refusals.append_range(decoded->refusals);
  batch.keep_alive(decoded, decoded->bytes());
}

class ReplaySpec final : public config::SourceSpec {
 public:
  ReplaySpec(const Definition& original, std::string component, SourcePointer letters)
      : pipeline_(original.name),
        component_(std::move(component)),
        original_(original.source.spec),
        letters_(std::move(letters)) {}

  bool bounded() const override { return true; }
  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    return std::make_unique<Reworked>(WEIR_TRY(letters_->open(context)),
                                      std::bind_front(&ReplaySpec::restore, this));
  }
  // The letters of every lane are in one place.
  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override { return open(context); }

 private:
  bool is_mine(Value letter, Batch& batch) const {
    const auto field = [&](std::string_view name) { return dead_letter_field(letter, name, batch.arena()); };
    return field("pipeline") == pipeline_ && field("component") == component_ &&
           field("lane") == batch.lane.kind() && field("run") == batch.lane.run();
  }

  void restore(Batch& batch) const {
    std::optional<formats::MessageBatch> messages;
    if (const auto* source = dynamic_cast<const formats::MessageSource*>(original_.get()))
      messages.emplace(source->message_format());
    for (const Row& letter : std::exchange(batch.rows, {})) {
      if (!is_mine(letter.body, batch)) continue;
      const Result<Row> row = restore_dead_letter(letter.body, batch);
      if (!row) {
        batch.refuse(letter, row.error().message);
      } else if (component_ != source_name) {
        batch.rows.push_back(*row);
      } else if (const std::string_view why = obstacle(letter.body, batch.arena()); !why.empty()) {
        refuse_again(batch, *row, why, letter.body);
      } else if (messages) {
        messages->add(row->record->bytes, row->record->origin, row->record->position, row->envelope);
      } else if (const Result<Value> body = original_->parse_again(*row->record, batch.arena())) {
        batch.rows.push_back({*body, row->record, row->envelope});
      } else {
        refuse_again(batch, *row, body.error().message, letter.body);
      }
    }
    if (messages && !messages->empty()) add_decoded(batch, *messages);
  }

  std::string pipeline_;
  std::string component_;
  SourcePointer original_;
  SourcePointer letters_;
};

}  // namespace

std::vector<std::string> components_of(const Definition& pipeline) {
  std::vector<std::string> names{std::string(source_name)};
  for (const config::StepEntry& step : pipeline.steps) names.push_back(step.name);
  names.emplace_back(router_name);
  for (const config::SinkEndpoint& sink : pipeline.sinks) names.push_back(sink.name);
  return names;
}

Result<Definitions> with_channel_readers(const std::shared_ptr<const Definition>& replay,
                                         const Definitions& others) {
  Definitions workflow{replay};
  for (size_t i = 0; i < workflow.size(); ++i) {
    for (const config::SinkSpec* sink : workflow[i]->outputs()) {
      const auto reader = std::ranges::find(others, sink->url.shown,
                                            [](const auto& other) { return other->source.spec->url.shown; });
      if (sink->url.scheme != "channel" || reader == others.end()) continue;
      if (std::ranges::contains(workflow, (*reader)->name, &Definition::name)) continue;
      auto copy = std::make_shared<Definition>(**reader);
      copy->publishing = Publishing::as_it_goes;
      workflow.push_back(std::move(copy));
    }
  }
  WEIR_TRY(connect_channels(workflow));
  return workflow;
}

Result<Definition> replay_definition(const Definition& original, const std::string& component,
                                     SourcePointer letters) {
  if (!std::ranges::contains(components_of(original), component)) {
    return config_error(
        "{} has no step or sink named \"{}\" any more; give one that name to replay its dead letters",
        original.file.string(), component);
  }
  Definition replay = original;
  replay.source.spec = std::make_shared<ReplaySpec>(original, component, std::move(letters));
  replay.publishing = Publishing::as_it_goes;
  replay.stops_when_failing = false;  // a letter that fails again only takes its own place
  replay.dead_letters.reset();
  if (component != source_name) {
    replay.steps.erase(replay.steps.begin(),
                       std::ranges::find(replay.steps, component, &config::StepEntry::name));
  }
  if (const auto sink = std::ranges::find(original.sinks, component, &config::SinkEndpoint::name);
      sink != original.sinks.end()) {
    replay.sinks = {*sink};
    replay.unmatched_are_filtered = true;  // the other sinks had their turn
  }
  return replay;
}

}  // namespace weir::pipeline
