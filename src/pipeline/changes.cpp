#include "pipeline/changes.hpp"

#include <algorithm>
#include <cctype>

#include "base/log.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/changes/feed.hpp"
#include "connectors/changes/target.hpp"
#include "connectors/stores/keyed_rows.hpp"

namespace weir::pipeline {
namespace {

using connectors::ChangeFeed;
using connectors::ChangeTarget;
using connectors::Clearing;
using connectors::GuardedTarget;
using connectors::is_change;

bool is_bodiless_change(const Row& row) { return !row.body.present() && is_change(row); }

bool calls_now(std::string_view program) {
  constexpr std::string_view word = "now";
  const auto joins = [](char c) { return std::isalnum(c) != 0 || std::string_view("_.$\"").contains(c); };
  for (size_t at = program.find(word); at != std::string_view::npos; at = program.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || !joins(program[at - 1])) && (end == program.size() || !joins(program[end]))) return true;
  }
  return false;
}

void warn_within(const config::Node& node, std::string_view name) {
  for (const config::Node& item : node.items) warn_within(item, name);
  for (const auto& [key, value] : node.entries) warn_within(value, key.text);
  const bool is_condition = name == "filter" || name == "when" || node.text.contains("select");
  if (!is_condition || !calls_now(node.text)) return;
  log::warning(
      "{}: this condition uses now, but is judged only when a document changes; schedule `weir verify "
      "--repair` to keep the target right",
      node.place());
}

}  // namespace

bool reads_changes(const Definition& pipeline) {
  const auto* feed = dynamic_cast<const ChangeFeed*>(pipeline.source.spec.get());
  return feed != nullptr && feed->gives_changes();
}

Status join_converter(const Definition& pipeline) {
  const config::SourceSpec& source = *pipeline.source.spec;
  const auto* feed = dynamic_cast<const ChangeFeed*>(&source);
  const std::string feed_name = feed != nullptr ? feed->feed_name() : source.url.shown;
  std::vector<std::string> targets;
  for (const config::SinkEndpoint& sink : pipeline.sinks) {
    const config::SinkSpec& spec = *sink.spec;
    targets.push_back(fmt::format("{} {}", spec.address(), spec.key.source()));
    if (feed != nullptr) feed->has_keyed_target |= ChangeRoute(spec, Lane::production()).is_keyed();
    if (const auto* guarded = dynamic_cast<const GuardedTarget*>(&spec)) {
      guarded->owner = fmt::format("{:08x}{:08x}", connectors::stable_hash(feed_name),
                                   connectors::stable_hash(spec.key.source()));
      if (feed != nullptr) guarded->replaying_group = feed->replaying_group(pipeline.name);
    }
    if (reads_changes(pipeline) && spec.key && connectors::reads_the_body(spec.key)) {
      return spec.url.node.error(
          "a delete has no document, so it could not compute the key {}; build it from $key, as in "
          "'\"p:\\($key)\"'",
          spec.key.source());
    }
  }
  std::ranges::sort(targets);
  if (feed != nullptr) feed->targets = join(targets, "\n");
  return {};
}

void warn_of_conditions_on_time(const Definition& pipeline, const config::Node& document) {
  if (reads_changes(pipeline)) warn_within(document.without("tests"), "");
}

ChangeDetour::ChangeDetour(Batch& batch) {
  if (std::ranges::none_of(batch.rows, is_change)) return;
  before_ = batch.rows;
  std::erase_if(batch.rows, is_bodiless_change);
}

void ChangeDetour::rejoin(Batch& batch, std::span<const Refusal> refused) const {
  if (before_.empty()) return;
  auto reached = before_.end();
  for (size_t left = batch.postponed.size(); left > 0;) left -= is_bodiless_change(*--reached) ? 0 : 1;
  batch.postponed.assign(reached, before_.end());

  std::vector<const Record*> failed;
  for (const Refusal& refusal : refused) failed.push_back(refusal.row.record);
  std::ranges::sort(failed);
  const std::vector<Row> outputs = std::exchange(batch.rows, {});
  batch.rows.reserve(std::max(outputs.size(), before_.size()));
  auto output = outputs.begin();
  for (const Row& row : std::span(before_.begin(), reached)) {
    while (output != outputs.end() && output->record == row.record) batch.rows.push_back(*output++);
    const bool yielded = !batch.rows.empty() && batch.rows.back().record == row.record;
    if (!yielded && is_change(row) && !std::ranges::binary_search(failed, row.record))
      batch.rows.push_back({Value(), row.record, row.envelope});
  }
  batch.rows.insert(batch.rows.end(), output, outputs.end());
}

// A twin has no ledger.
ChangeRoute::ChangeRoute(const config::SinkSpec& sink, const Lane& lane) {
  const auto* target = dynamic_cast<const ChangeTarget*>(&sink);
  keyed_ = target != nullptr || sink.url.scheme == "channel";
  deletes_ = target == nullptr || !target->ignore_deletes;
  clears_ = keyed_ && deletes_ && lane.is_production();
}

bool ChangeRoute::takes(const Row& row) const {
  if (!is_bodiless_change(row)) return true;
  if (connectors::has_vanished(row)) return keyed_;
  return connectors::clearing_of(row) == Clearing::none ? deletes_ : clears_;
}

}  // namespace weir::pipeline
