#include "config/component.hpp"
#include "config/registry.hpp"
#include "record/keep.hpp"
#include "record/stamps.hpp"
#include "steps/variables.hpp"

namespace weir::steps {
namespace {

using config::Expression;

// A load test's measurements rest on these, so test records keep them.
bool is_test_stamp(std::string_view header) {
  return equals_ignoring_case(header, test_time_header) || equals_ignoring_case(header, test_sequence_header);
}

struct Assignments {
  Expression key;
  config::Entries<Expression> headers;
  config::Entries<Expression> variables;
};

// Without a body, an expression that reads only the body would replace a tombstone's key with null.
bool applies(const Expression& expression, const Row& row) {
  return expression && (row.body.present() || expression.reads_envelope());
}

Result<std::optional<std::string_view>> kept_text(const Expression& expression, const Row& row,
                                                  Arena& arena) {
  const auto text = WEIR_TRY(expression.text(row, config::fresh_scratch()));
  return text ? std::optional(arena.copy(*text)) : std::nullopt;
}

class Set final : public PureStep {
 public:
  explicit Set(const Assignments& assignments) : assignments_(assignments) {}

  void apply(Batch& batch) const override {
    const size_t bytes_before = batch.arena().size();
    auto kept = batch.rows.begin();
    for (auto row = kept; row != batch.rows.end(); ++row) {
      if (Batch::grown_large(batch.arena().size() - bytes_before)) [[unlikely]] {
        batch.postponed.assign(row, batch.rows.end());
        break;
      }
      if (Result<Envelope> envelope = assign(*row, batch)) [[likely]] {
        *kept++ = {row->body, row->record, batch.arena().make(*envelope)};
      } else {
        batch.refuse(*row, std::move(envelope.error().message));
      }
    }
    batch.rows.erase(kept, batch.rows.end());
  }

 private:
  Result<Envelope> assign(const Row& row, Batch& batch) const {
    Arena& arena = batch.arena();
    Envelope envelope = *row.envelope;
    if (applies(assignments_.key, row)) envelope.key = WEIR_TRY(kept_text(assignments_.key, row, arena));
    if (!assignments_.headers.empty()) envelope.headers = WEIR_TRY(headers_for(row, batch));
    for (const auto& [name, expression] : assignments_.variables) {
      if (!applies(expression, row)) continue;
      Arena& scratch = config::fresh_scratch();
      const Value value = WEIR_TRY(expression.single(row, scratch));
      set_variable(envelope, name, value.present() ? Keeper(arena, scratch).keep(value) : Value::null(),
                   arena);
    }
    return envelope;
  }

  Result<std::span<const Header>> headers_for(const Row& row, Batch& batch) const {
    const std::span<const Header> earlier = row.envelope->headers;
    auto* first = batch.arena().allocate<Header>(earlier.size() + assignments_.headers.size());
    Header* end = std::ranges::copy(earlier, first).out;
    for (const auto& [name, expression] : assignments_.headers) {
      if (!applies(expression, row) || (!batch.lane.is_production() && is_test_stamp(name))) continue;
      const auto value = WEIR_TRY(kept_text(expression, row, batch.arena()));
      end = std::remove_if(first, end,
                           [&](const Header& header) { return equals_ignoring_case(header.name, name); });
      if (value) *end++ = {name, value};
    }
    return std::span<const Header>(first, end);
  }

  const Assignments& assignments_;
};

class SetSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options.add("key", assignments_.key,
                "The record's key: a string as it is, anything else as JSON. Null removes it.");
    options.add(
        "headers", assignments_.headers,
        "An expression for each header, which replaces all of that name in any letter case. Null removes "
        "them. A constant needs jq's quotes: `'\"text\"'`.");
    options.add("variables", assignments_.variables,
                "An expression for each variable. Later steps and the sinks see it as `$name`.");
  }

  Status prepare(const config::Node& node, config::Scope& scope) override {
    if (!assignments_.key && assignments_.headers.empty() && assignments_.variables.empty()) {
      return node.error("a set step needs \"key\", \"headers\" or \"variables\"");
    }
    for (const auto& [name, expression] : assignments_.headers) {
      if (equals_ignoring_case(trim(name), test_run_header)) {
        return node.find("headers")->find(name)->error(
            "the header {} tells test records from production's, so no step may set or remove it",
            test_run_header);
      }
    }
    for (const auto& [name, expression] : assignments_.variables) {
      WEIR_TRY(declare_variable(name, *node.find("variables")->find(name), scope));
    }
    return {};
  }

  Result<Step> open(const Context&) const override { return std::make_shared<const Set>(assignments_); }

 private:
  Assignments assignments_;
};

const bool registered =
    config::Registry<config::StepSpec>::add<SetSpec>({"set"},
                                                     "Sets a record's key, headers and variables, and leaves "
                                                     "its body alone. Every expression sees the record as "
                                                     "it reached the step. For a tombstone, only those that "
                                                     "use `$key`, `$headers`, `$meta` or a variable apply.");

}  // namespace
}  // namespace weir::steps
