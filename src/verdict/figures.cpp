#include "verdict/figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <vector>

#include "base/secret.hpp"
#include "base/text.hpp"
#include "record/json_writer.hpp"
#include "verdict/thresholds.hpp"

namespace weir::verdict {
namespace {

std::string json_string(std::string_view text) {
  return to_json(Value::string(redact(is_utf8(text) ? std::string(text) : printable(text))));
}

}  // namespace

Figures& Figures::add(std::string_view name, double number) {
  return add_json(name, std::isfinite(number) ? fmt::format("{}", std::round(number * 1000) / 1000) : "null");
}

Figures& Figures::add(std::string_view name, std::string_view text) {
  return add_json(name, json_string(text));
}

Figures& Figures::add(std::string_view name, std::span<const Figures> list) {
  std::vector<std::string> items;
  for (const Figures& item : list) items.push_back(item.json());
  return add_json(name, "[" + join(items, ",") + "]");
}

Figures& Figures::add(std::string_view name, std::span<const std::string> list) {
  std::vector<std::string> items;
  for (const std::string& item : list) items.push_back(json_string(item));
  return add_json(name, "[" + join(items, ",") + "]");
}

Figures& Figures::add_json(std::string_view name, std::string_view json) {
  members_ += fmt::format("{}{}:{}", members_.empty() ? "" : ",", json_string(name), json);
  return *this;
}

Figures& Figures::append(const Figures& other) {
  if (!members_.empty() && !other.members_.empty()) members_ += ',';
  members_ += other.members_;
  return *this;
}

Figures latency_figures(const metrics::Distribution& latency) {
  const uint64_t count = latency.count();
  Figures figures;
  figures.add("count", count).add("mean", latency.sum_seconds * 1000 / static_cast<double>(count));
  for (const auto& [name, share] : percentiles)
    figures.add(name, count == 0 ? std::nan("") : to_seconds(latency.percentile(share)) * 1000);
  return figures;
}

std::string latency_text(Duration latency) {
  const double seconds = to_seconds(latency);
  if (seconds >= 1) return fmt::format("{:.2f} s", seconds);
  return fmt::format("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 2 : 0);
}

}  // namespace weir::verdict
