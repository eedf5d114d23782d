#include "config/expression.hpp"

#include <algorithm>
#include <array>

#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"

namespace weir::config {
namespace {

Value optional_bytes(const std::optional<std::string_view>& bytes) {
  return bytes ? Value::string_or_bytes(*bytes) : Value::null();
}

Value key_of(const Row& row, Arena&) { return optional_bytes(row.envelope->key); }

Value headers_of(const Row& row, Arena& scratch) {
  ObjectBuilder headers(scratch, row.envelope->headers.size());
  for (const Header& header : row.envelope->headers) {
    headers.set(Value::string_or_bytes(header.name), optional_bytes(header.value));
  }
  return headers.finish();
}

Value meta_of(const Row& row, Arena& scratch) {
  const Origin& origin = *row.record->origin;
  ObjectBuilder meta(scratch);
  if (origin.details.present()) {
    for (const auto& [key, value] : origin.details.members(scratch)) meta.set(key, value);
  }
  meta.set(origin.position_name, Value::integer(row.record->position));
  if (row.envelope->event_time_ms) meta.set("timestamp", Value::integer(*row.envelope->event_time_ms));
  if (const std::optional<Version>& version = row.envelope->version) {
    meta.set("operation", Value::string(row.envelope->operation == Operation::erase ? "delete" : "upsert"));
    meta.set("version",
             Value::string(scratch.copy(fmt::format("{:020}.{:020}", version->major, version->minor))));
  }
  return meta.finish();
}

struct RowVariable {
  const char* name;
  Value (*value)(const Row&, Arena&);
};

constexpr std::array row_variables{RowVariable{"key", key_of}, RowVariable{"headers", headers_of},
                                   RowVariable{"meta", meta_of}};

Value variable_of(const Row& row, size_t index, std::string_view name, Arena& scratch) {
  if (index < row_variables.size()) return row_variables[index].value(row, scratch);
  const Value set = row.envelope->variables.present() ? row.envelope->variables.get(name, scratch) : Value();
  return set.present() ? set : Value::null();
}

}  // namespace

Arena& fresh_scratch() {
  thread_local Arena scratch(jq::max_scratch_bytes);
  scratch.reset();
  return scratch;
}

Result<Expression> Expression::compile(const Node& text, const Scope& scope) {
  if (text.type != Node::Type::scalar) {
    return text.error("expected a jq expression{}",
                      text.type == Node::Type::null
                          ? ", but none is given"
                          : "; YAML reads { and [ itself, so put it in single quotes");
  }
  jq::CompileOptions options = scope.jq;
  for (size_t i = 0; i < row_variables.size(); ++i) {
    options.variables.insert(options.variables.begin() + static_cast<ptrdiff_t>(i), row_variables[i].name);
  }
  // `--arg key ...` means the user's $key; no program can spell an empty name.
  for (const jq::Constant& constant : options.constants)
    std::ranges::replace(options.variables, constant.name, "");
  auto program = jq::Program::compile(text.text, options);
  if (!program) {
    const jq::CompileError& error = program.error();
    return config_error("{}: {}", text.place_within(error.line, error.column), error.message);
  }
  Expression expression;
  for (size_t i = 0; i < options.variables.size(); ++i)
    expression.uses_variables_ |= program->uses_variable(i);
  expression.program_ = std::move(*program);
  expression.source_ = text.text;
  expression.variables_ = std::move(options.variables);
  return expression;
}

Status Expression::run(const Row& row, Arena& scratch, FunctionRef<void(Value)> emit) const {
  const Value input = row.body.present() ? row.body : Value::null();
  if (!uses_variables_) [[likely]]
    return program_->run(input, {}, scratch, emit);
  const std::span variables(scratch.allocate<Value>(variables_.size()), variables_.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    variables[i] = program_->uses_variable(i) ? variable_of(row, i, variables_[i], scratch) : Value();
  }
  return program_->run(input, variables, scratch, emit);
}

Result<bool> Expression::test(const Row& row, Arena& scratch) const {
  bool any = false;
  WEIR_TRY(run(row, scratch, [&](Value output) { any |= output.truthy(); }));
  return any;
}

Result<Value> Expression::single(const Row& row, Arena& scratch) const {
  Value result;
  size_t outputs = 0;
  WEIR_TRY(run(row, scratch, [&](Value output) {
    if (outputs++ == 0) result = Keeper(scratch, scratch).keep(output);
  }));
  if (outputs > 1) return bad_record("{} yields {} values where one is expected", source_, outputs);
  return result;
}

Result<std::optional<std::string_view>> Expression::text(const Row& row, Arena& scratch) const {
  const Value value = WEIR_TRY(single(row, scratch));
  if (value.kind() <= Kind::null) return std::nullopt;
  thread_local Buffer json;
  try {
    if (value.is(Kind::string)) return value.content(scratch);
    json.clear();
    write_canonical_json(value, json, scratch);
    return scratch.copy(json.view());
  } catch (const LimitExceeded& limit) {
    return bad_record("{} {}", source_, limit.what());
  }
}

}  // namespace weir::config
