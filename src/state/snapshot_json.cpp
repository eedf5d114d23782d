#include "state/snapshot_json.hpp"

#include <fmt/ranges.h>

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::state {
namespace {

std::string value_json(uint64_t counter) { return fmt::format(R"("counter":{})", counter); }
std::string value_json(int64_t gauge) { return fmt::format(R"("gauge":{})", gauge); }

std::string value_json(const metrics::Distribution& distribution) {
  std::vector<uint64_t> buckets;
  for (const auto& [bound, count] : distribution.counts)
    buckets.insert(buckets.end(), {static_cast<uint64_t>(bound), count});
  return fmt::format(R"("sum":{},"buckets":[{}])", distribution.sum_seconds, fmt::join(buckets, ","));
}

int64_t integer_of(Value value) { return value.is(Kind::number) ? value.parsed_number().as_integer() : 0; }

Result<metrics::Sample> read_sample(Value json, Arena& arena) {
  const auto member = [&](std::string_view name, Kind kind) -> Result<Value> {
    const Value value = json.is(Kind::object) ? json.get(name, arena) : Value();
    if (!value.is(kind)) return fatal("a metric in a snapshot has no \"{}\"", name);
    return value;
  };
  metrics::Sample sample{.name = std::string(WEIR_TRY(member("name", Kind::string)).text(arena))};
  for (const Member& label : WEIR_TRY(member("labels", Kind::object)).members(arena)) {
    if (label.value.is(Kind::string)) sample.labels.emplace(label.name(), label.value.text(arena));
  }
  if (const Value counter = json.get("counter", arena); counter.present()) {
    sample.value = static_cast<uint64_t>(integer_of(counter));
  } else if (const Value gauge = json.get("gauge", arena); gauge.present()) {
    sample.value = integer_of(gauge);
  } else {
    auto& distribution = sample.value.emplace<metrics::Distribution>();
    distribution.sum_seconds = WEIR_TRY(member("sum", Kind::number)).as_double();
    const std::span<const Value> buckets = WEIR_TRY(member("buckets", Kind::array)).elements(arena);
    for (size_t at = 0; at + 1 < buckets.size(); at += 2)
      distribution.counts[integer_of(buckets[at])] = integer_of(buckets[at + 1]);
  }
  return sample;
}

}  // namespace

std::string snapshot_to_json(const metrics::Snapshot& snapshot) {
  std::vector<std::string> samples;
  for (const metrics::Sample& sample : snapshot) {
    std::vector<Member> labels;
    for (const auto& [name, value] : sample.labels)
      labels.emplace_back(Value::string(name), Value::string_or_bytes(value));
    samples.push_back(
        fmt::format(R"({{"name":"{}","labels":{},{}}})", sample.name, to_json(Value::object(labels)),
                    std::visit([](const auto& value) { return value_json(value); }, sample.value)));
  }
  return fmt::format("[{}]", fmt::join(samples, ","));
}

Result<metrics::Snapshot> snapshot_from_json(std::string_view text) {
  Arena arena;
  const Value samples = WEIR_TRY(parse_json(text, arena));
  if (!samples.is(Kind::array)) return fatal("a metric snapshot is not a list");
  metrics::Snapshot snapshot;
  for (const Value sample : samples.elements(arena)) snapshot.push_back(WEIR_TRY(read_sample(sample, arena)));
  return snapshot;
}

}  // namespace weir::state
