#include "compare/rule.hpp"

#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "jq/compare.hpp"

namespace weir::compare {

void Rule::declare(config::Options& options) {
  options
      .add("path", path,
           "A place in an output, such as `.items[].price` or `.prices.*`, or `$key`, `$headers.NAME`, "
           "`$error` or `$outputs`.")
      .required();
  options.add("ignore", ignore, "Nothing here counts, not even whether it is present.");
  options.add("tolerance", tolerance, "How far numbers here may differ: `0.01`, or `1%` of the old value.");
  options.add("unordered", unordered, "The order of this array does not count.");
  options.add("key", key, "Pairs the elements of this array by this expression, in any order.");
}

Status Rule::prepare() {
  pattern = WEIR_TRY(PathPattern::parse(path));
  if (!ignore && tolerance.empty() && !unordered && !key)
    return config_error("the rule for {} does nothing; give it ignore, tolerance, unordered or key", path);
  if (tolerance.empty()) return {};
  relative = tolerance.ends_with('%');
  const char* const end = tolerance.data() + tolerance.size() - (relative ? 1 : 0);
  const auto [stop, error] = std::from_chars(tolerance.data(), end, allowance);
  if (error != std::errc() || stop != end || !std::isfinite(allowance) || allowance < 0)
    return config_error("\"{}\" is not a tolerance; write one like 0.01 or 1%", tolerance);
  if (relative) allowance /= 100;
  return {};
}

bool Rule::tolerates(Value expected, Value actual) const {
  if (allowance == 0) return false;
  const long double old_value = jq::widened(expected);
  const long double new_value = jq::widened(actual);
  const long double allowed = relative ? allowance * std::fabs(old_value) : allowance;
  // In binary, 1.01 is a little more than 0.01 away from 1.
  const bool whole = old_value == std::floor(old_value) && new_value == std::floor(new_value);
  const long double rounding =
      std::numeric_limits<double>::epsilon() * (allowed + (whole ? 0 : std::fabs(old_value)));
  return std::fabs(new_value - old_value) <= allowed + rounding;
}

const Rule* excusing_rule(std::span<const Rule> rules, const Path& path, Value expected, Value actual) {
  const bool numbers = expected.is(Kind::number) && actual.is(Kind::number);
  for (const Rule& rule : rules) {
    if (rule.pattern.covers(path) && (rule.ignore || (numbers && rule.tolerates(expected, actual))))
      return &rule;
  }
  return nullptr;
}

std::string Rule::action() const {
  std::vector<std::string> parts;
  if (ignore) parts.emplace_back("ignore");
  if (!tolerance.empty()) parts.push_back("tolerance " + tolerance);
  if (unordered) parts.emplace_back("unordered");
  if (key) parts.push_back("key " + key.source());
  return join(parts, ", ");
}

}  // namespace weir::compare

namespace weir::config {

Shape OptionType<compare::Rule>::shape() {
  const auto both = std::make_shared<std::pair<compare::Rule, Options>>();
  both->first.declare(both->second);
  return {.type = "object", .members = {both, &both->second}};
}

Status OptionType<compare::Rule>::parse(const Node& node, Scope& scope, compare::Rule& target) {
  Options options;
  target.declare(options);
  WEIR_TRY(options.parse(node, scope, "a rule"));
  const Status prepared = target.prepare();
  return prepared ? prepared : within(node.place(), prepared.error());
}

}  // namespace weir::config
