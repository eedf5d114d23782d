#include <algorithm>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "record/codes.hpp"
#include "record/json_writer.hpp"
#include "steps/column_check.hpp"

namespace weir::steps {
namespace {

struct Rule {
  std::string code;
  config::Expression check;
  std::string explanation;

  void declare(config::Options& options) {
    options.add("code", code, "What a row that fails is marked with: letters, digits, `_`, `-` and `.`.")
        .required();
    options.add("check", check, "True for a valid row. A row on which it raises an error fails it.")
        .required();
    options.add("explanation", explanation, "What the sender is told. The default quotes `check`.");
  }
};

struct Column {
  std::string name;
  std::string type_text;
  formats::ColumnType type;
};

struct Checks {
  std::vector<Column> columns;
  formats::TypedColumns declared;
  std::vector<Rule> rules;
};

// The codes that one row has earned, each with the first reason for it.
class Verdict {
 public:
  bool valid() const { return codes_.empty(); }
  bool has(std::string_view code) const { return std::ranges::contains(codes_, code); }

  void add(std::string_view code, std::string_view reason) {
    if (has(code)) return;
    if (!valid()) reasons_ += '\n';
    codes_.push_back(code);
    reasons_ += reason;
  }

  void refuse(const Row& row, Batch& batch) {
    std::string all;
    for (const std::string_view code : codes_) all.append(all.empty() ? "" : ",").append(code);
    batch.refuse(row, std::exchange(reasons_, {}), std::move(all));
    codes_.clear();
  }

 private:
  std::vector<std::string_view> codes_;
  std::string reasons_;
};

// Judges the rows of one batch.
class Judge {
 public:
  Judge(const Checks& checks, Batch& batch) : checks_(checks), batch_(batch) {}

  bool accepts(Row& row) {
    if (!row.body.present()) return true;
    scratch_.reset();
    Row typed = row;
    if (!checks_.columns.empty()) check_columns(typed);
    for (const Rule& rule : checks_.rules) {
      if (!rule.check.test(typed, scratch_).value_or(false)) verdict_.add(rule.code, rule.explanation);
    }
    if (!verdict_.valid()) {
      verdict_.refuse(row, batch_);
      return false;
    }
    row.body = typed.body;
    if (!checks_.columns.empty()) note_types(row);
    return true;
  }

 private:
  void check_columns(Row& row) {
    if (!row.body.is(Kind::object)) {
      verdict_.add(codes::invalid_schema,
                   fmt::format("a row must be an object, not {}", kind_name(row.body.kind())));
      return;
    }
    const Table* table = row.body.form() == Value::Form::table_row ? &row.body.table() : nullptr;
    if (row.record->origin != looked_at_ || table != table_) look_at(table, *row.record->origin);
    if (is_text_) {
      row.body = typed_cells(row.body);
      return;
    }
    for (const Column* column : unproven_) {
      const Value value = row.body.get(column->name, scratch_);
      judge(*column, value, value.kind() > Kind::null ? as_column(value, column->type, scratch_) : value);
    }
  }

  void look_at(const Table* table, const Origin& origin) {
    const auto* typed = dynamic_cast<const formats::TypedTable*>(table);
    looked_at_ = &origin;
    table_ = table;
    is_text_ = table != nullptr ? typed == nullptr : formats::TypeNotes::of(origin).is_text;
    unproven_.clear();
    for (const Column& column : checks_.columns) {
      if (typed == nullptr || !typed->proves(column.name, column.type)) unproven_.push_back(&column);
    }
  }

  Value typed_cells(Value body) {
    Arena& arena = batch_.arena();
    const std::span<Member> cells = arena.copy(body.members(arena));
    for (const Column& column : checks_.columns) {
      const auto found = std::ranges::find(cells, column.name, &Member::name);
      const Value cell = found == cells.end() ? Value() : found->value;
      const Value value = cell.kind() > Kind::null ? cell_as_column(cell, column.type, arena) : cell;
      judge(column, cell, value);
      if (cell.present()) found->value = value.present() ? value : cell;
    }
    return Value::object(cells);
  }

  // `typed` is absent if `given` is not of the column's type.
  void judge(const Column& column, Value given, Value typed) {
    if (typed.kind() > Kind::null) [[likely]]
      return;
    if (given.present() && !typed.present()) {
      if (verdict_.has(codes::invalid_schema)) return;
      verdict_.add(codes::invalid_schema,
                   fmt::format("the column \"{}\" must be {}, and holds {}", column.name, column.type_text,
                               abbreviate(to_json(given), 60)));
    } else if (column.type.optional) {
      return;
    } else if (!given.present() && (table_ != nullptr || is_text_)) {
      verdict_.add(codes::invalid_schema, fmt::format("the file has no column \"{}\"", column.name));
    } else {
      verdict_.add(codes::required_fields_null,
                   fmt::format("the required field \"{}\" has no value", column.name));
    }
  }

  // So that every Parquet file gets the declared types, whatever its own rows suggest.
  void note_types(Row& row) {
    Arena& arena = batch_.arena();
    if (row.record->origin != origin_) {
      origin_ = row.record->origin;
      formats::TypeNotes notes = formats::TypeNotes::of(*origin_);
      notes.declared = &checks_.declared;
      noted_ = arena.make(Origin{origin_->name, origin_->position_name, notes.store(arena)});
    }
    // Rows that came of one record stay recognisable as such.
    if (row.record != record_) {
      record_ = row.record;
      noted_record_ = arena.make(Record{record_->bytes, noted_, record_->position, record_->index});
    }
    row.record = noted_record_;
  }

  const Checks& checks_;
  Batch& batch_;
  Arena& scratch_ = config::fresh_scratch();
  Verdict verdict_;

  const Origin* looked_at_ = nullptr;
  const Table* table_ = nullptr;  // null for JSON
  bool is_text_ = false;
  std::vector<const Column*> unproven_;

  const Origin* origin_ = nullptr;
  const Origin* noted_ = nullptr;
  const Record* record_ = nullptr;
  const Record* noted_record_ = nullptr;
};

class Validate final : public PureStep {
 public:
  explicit Validate(const Checks& checks) : checks_(checks) {}

  void apply(Batch& batch) const override {
    Judge judge(checks_, batch);
    size_t kept = 0;
    for (Row& row : batch.rows) {
      if (judge.accepts(row)) batch.rows[kept++] = row;
    }
    batch.rows.resize(kept);
  }

 private:
  const Checks& checks_;
};

bool is_code(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  });
}

class ValidateSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options.add(
        "columns", columns_,
        "The fields that a row must have, each with its type: `string`, `int32`, `int64`, `double`, "
        "`boolean`, `timestamp`, `date`, `decimal(P,S)`, `binary` or `json`. A `?` after the type lets "
        "it be null or missing. Cells of CSV become these types. Other fields pass unchecked.");
    options.add("rules", checks_.rules, "Conditions that each row must meet.");
  }

  Status prepare(const config::Node& node, config::Scope& /*scope*/) override {
    if (columns_.empty() && checks_.rules.empty())
      return node.error("a validate step needs columns or rules");
    for (const auto& [name, text] : columns_) {
      const auto type = formats::parse_column_type(text);
      if (!type) return node.find("columns")->find(name)->error("{}", type.error().message);
      checks_.columns.push_back({name, text.substr(0, text.size() - (type->optional ? 1 : 0)), *type});
      checks_.declared.emplace_back(name, *type);
    }
    for (Rule& rule : checks_.rules) {
      if (!is_code(rule.code))
        return node.find("rules")->error("the code \"{}\" may hold only letters, digits, _, - and .",
                                         rule.code);
      if (rule.explanation.empty()) rule.explanation = "the row fails the check " + rule.check.source();
      rule.explanation = trim(rule.explanation);
      std::ranges::replace(rule.explanation, '\n', ' ');
    }
    return {};
  }

  Result<Step> open(const Context&) const override { return std::make_shared<const Validate>(checks_); }

 private:
  config::Entries<std::string> columns_;
  Checks checks_;
};

const bool registered = config::Registry<config::StepSpec>::add<ValidateSpec>(
    {"validate"},
    "Dead-letters the rows that break a schema or a rule, each with every error code that applies. However "
    "many rows fail, the pipeline goes on.");

}  // namespace
}  // namespace weir::steps
