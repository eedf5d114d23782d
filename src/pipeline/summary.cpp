#include "pipeline/summary.hpp"

#include "base/units.hpp"
#include "pipeline/changes.hpp"
#include "pipeline/meter.hpp"

namespace weir::pipeline {

Summary Summary::of(const Definition& pipeline, const metrics::Snapshot& metrics) {
  const auto count = [&](std::string_view result, metrics::Labels labels = {{"lane", "production"}}) {
    labels["pipeline"] = pipeline.name;
    labels["outcome"] = result;
    return metrics::total(metrics, records_metric.name, labels);
  };
  Summary summary{
      .received = count(outcome::received),
      .bytes_read = metrics::total(
          metrics, bytes_metric.name,
          {{"pipeline", pipeline.name}, {"lane", "production"}, {"component", std::string(source_name)}}),
      .filtered = count(outcome::filtered),
      .dead_lettered = count(outcome::dead_lettered),
      .returned = count(outcome::returned),
      .discarded = count(outcome::discarded, {})};
  for (const config::SinkEndpoint& sink : pipeline.sinks) {
    const uint64_t delivered = count(outcome::delivered, {{"lane", "production"}, {"component", sink.name}});
    summary.delivered += delivered;
    summary.bytes_written +=
        metrics::total(metrics, bytes_metric.name,
                       {{"pipeline", pipeline.name}, {"lane", "production"}, {"component", sink.name}});
    summary.delivered_by_sink.emplace_back(sink.name, delivered);
  }
  summary.converts = reads_changes(pipeline);
  return summary;
}

std::string Summary::text() const {
  std::vector<std::string> parts;
  const auto add = [&](uint64_t count, std::string_view what) {
    parts.push_back(fmt::format("{} {}", fmt::group_digits(count), what));
  };
  for (const auto& [sink, count] : delivered_by_sink) {
    add(count, delivered_by_sink.size() == 1 ? "delivered" : "delivered to " + sink);
  }
  add(filtered, "filtered");
  add(dead_lettered, "dead-lettered");
  if (returned > 0) add(returned, "returned to their senders");
  if (discarded > 0) parts.push_back(counted(discarded, "test record") + " discarded");
  if (converts)
    parts.push_back(fmt::format("{} in, {} out", format_size(bytes_read), format_size(bytes_written)));
  return fmt::format("read {}: {}", counted(received, "record"), join(parts, ", "));
}

}  // namespace weir::pipeline
