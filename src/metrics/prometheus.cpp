#include "metrics/prometheus.hpp"

#include <fmt/format.h>

#include <array>

namespace weir::metrics {
namespace {

constexpr std::array<int64_t, 19> bucket_bounds_us{100,        250,        500,        1'000,      2'500,
                                                   5'000,      10'000,     25'000,     50'000,     100'000,
                                                   250'000,    500'000,    1'000'000,  2'500'000,  5'000'000,
                                                   10'000'000, 30'000'000, 60'000'000, 300'000'000};

// In the order of `Sample::value`'s alternatives.
constexpr std::array type_names{"counter", "gauge", "histogram"};

// `special` holds the characters that need a backslash, which differ between help texts and label values.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.contains(c)) result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result;
}

void write_line(std::string& out, std::string_view name, const Labels& labels, auto value) {
  out += name;
  char separator = '{';
  for (const auto& [label, text] : labels) {
    out += fmt::format("{}{}=\"{}\"", separator, label, escaped(text, "\\\n\""));
    separator = ',';
  }
  out += fmt::format("{} {}\n", labels.empty() ? "" : "}", value);
}

void write_value(std::string& out, const Sample& sample, std::integral auto value) {
  write_line(out, sample.name, sample.labels, value);
}

void write_value(std::string& out, const Sample& sample, const Distribution& distribution) {
  const std::string bucket = sample.name + "_bucket";
  Labels labels = sample.labels;
  uint64_t within_bound = 0;
  auto next = distribution.counts.begin();
  for (const int64_t bound_us : bucket_bounds_us) {
    for (; next != distribution.counts.end() && next->first <= bound_us; ++next) within_bound += next->second;
    labels["le"] = fmt::format("{}", static_cast<double>(bound_us) / 1e6);
    write_line(out, bucket, labels, within_bound);
  }
  labels["le"] = "+Inf";
  write_line(out, bucket, labels, distribution.count());
  write_line(out, sample.name + "_sum", sample.labels, distribution.sum_seconds);
  write_line(out, sample.name + "_count", sample.labels, distribution.count());
}

}  // namespace

std::string to_prometheus(const Snapshot& snapshot) {
  std::string out;
  std::string_view family;
  for (const Sample& sample : snapshot) {
    if (sample.name != family) {
      family = sample.name;
      out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family, escaped(sample.help, "\\\n"),
                         type_names[sample.value.index()]);
    }
    std::visit([&](const auto& value) { write_value(out, sample, value); }, sample.value);
  }
  return out;
}

}  // namespace weir::metrics
