#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <map>

#include "base/text.hpp"
#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/arrow_table.hpp"
#include "formats/parquet/module/column_builder.hpp"
#include "formats/parquet/module/noted_columns.hpp"
#include "formats/parquet/module/reader.hpp"
#include "formats/parquet/module/writer.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

constexpr size_t most_columns = 4096;

// For a failure that is no row's fault, such as a lack of memory.
std::shared_ptr<arrow::RecordBatch> value_of(Result<std::shared_ptr<arrow::RecordBatch>> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

// The table that all the rows are untouched rows of, or null.
const ArrowTable* common_table(std::span<const Row> rows) {
  const auto table_of = [](const Row& row) {
    return row.body.form() == Value::Form::table_row ? &row.body.table() : nullptr;
  };
  const Table* table = table_of(rows[0]);
  if (!std::ranges::all_of(rows, [&](const Row& row) { return table_of(row) == table; })) return nullptr;
  return dynamic_cast<const ArrowTable*>(table);
}

Result<Columns> take_rows(const ArrowTable& table, std::span<const Row> rows) {
  const size_t bytes = rows.size() * table.typical_row_bytes();
  const auto skips = [](const Row& row, const Row& next) { return next.body.row() != row.body.row() + 1; };
  // A slice keeps the whole table in memory, so a short one is copied too.
  const bool large = rows.size() * 64 >= static_cast<size_t>(table.batch()->num_rows());
  if (large && std::ranges::adjacent_find(rows, skips) == rows.end())
    return Columns{table.batch()->Slice(rows[0].body.row(), std::ssize(rows)), bytes};
  arrow::UInt32Builder numbers;
  WEIR_TRY(checked(numbers.Reserve(std::ssize(rows))));
  for (const Row& row : rows) numbers.UnsafeAppend(row.body.row());
  const auto taken =
      arrow::compute::Take(arrow::Datum(table.batch()), arrow::Datum(WEIR_TRY(checked(numbers.Finish()))),
                           arrow::compute::TakeOptions::NoBoundsCheck());
  return Columns{WEIR_TRY(checked(taken)).record_batch(), bytes};
}

// Rows turned into a list of values for each column.
class Transposed {
 public:
  Transposed(const arrow::FieldVector& schema, size_t rows) : schema_(schema), rows_(rows) {
    for (const auto& field : schema) add_column(field->name());
  }

  Status add(Value body, size_t row) {
    if (!body.is(Kind::object))
      return bad_record("only an object can be a row, and this is {}",
                        body.present() ? kind_name(body.kind()) : "a tombstone");
    const std::span<const Member> members = body.members(arena_);
    if (members.size() > most_columns) return bad_record("a row can have at most {} fields", most_columns);
    size_t expected = 0;
    for (const Member& member : members) {
      size_t column = names_.find(member.name(), expected);
      if (column == ColumnNames::missing) {
        if (!schema_.empty() || names_.size() == most_columns) return no_column(member);
        column = add_column(member.name());
      }
      columns_[column][row] = member.value;
      expected = column + 1;
    }
    return {};
  }

  /// Null if some values do not fit the schema; their rows are added to `refused`.
  Result<std::shared_ptr<arrow::RecordBatch>> build(const TypeNotes& notes,
                                                    std::map<size_t, std::string>& refused) {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (schema_.empty()) {
        arrays.push_back(WEIR_TRY(build_noted_column(names_.name(i), columns_[i], notes, arena_)));
        fields.push_back(arrow::field(std::string(names_.name(i)), arrays.back()->type()));
        continue;
      }
      const TypePointer type = schema_[i]->type();
      BuiltColumn column = WEIR_TRY(build_column(columns_[i], type, arena_));
      for (const size_t row : column.misfits) {
        refused.try_emplace(row,
                            fmt::format("the column \"{}\", of the type {}, cannot hold {}", names_.name(i),
                                        type->ToString(), abbreviate(to_json(columns_[i][row]), 100)));
      }
      fields.push_back(arrow::field(std::string(names_.name(i)), type));
      arrays.push_back(std::move(column.array));
    }
    if (!refused.empty()) return nullptr;
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), static_cast<int64_t>(rows_),
                                    std::move(arrays));
  }

 private:
  size_t add_column(std::string_view name) {
    names_.add(name);
    columns_.emplace_back(rows_);
    return columns_.size() - 1;
  }

  Failure no_column(const Member& member) const {
    return bad_record("the field \"{}\" {}", printable(abbreviate(member.name(), 100)),
                      schema_.empty() ? "would be one column too many" : "is not in the schema");
  }

  const arrow::FieldVector& schema_;
  size_t rows_;
  Arena arena_;
  ColumnNames names_;
  std::vector<std::vector<Value>> columns_;
};

class ParquetEncoder final : public FileEncoder {
 public:
  explicit ParquetEncoder(const ParquetOptions& options)
      : compression_(options.compression), provenance_(options.provenance) {
    for (const auto& [name, type] : options.schema) schema_.push_back(arrow::field(name, arrow_type(type)));
  }

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    if (rows.empty()) return;
    const ArrowTable* table = schema_.empty() ? common_table(rows) : nullptr;
    std::optional<Columns> columns;
    // Arrow cannot take rows from every type of column, but each can be read value by value.
    if (table != nullptr) {
      if (Result<Columns> taken = take_rows(*table, rows)) columns = std::move(*taken);
    }
    const TypeNotes notes = TypeNotes::of(*rows[0].record->origin);
    std::vector<Row> accepted;
    if (!columns) {
      accepted.assign_range(rows);
      columns = build(accepted, notes, batch);
      rows = accepted;
    }
    if (columns->batch == nullptr) return;
    if (table != nullptr && notes.declared != nullptr)
      columns->batch = value_of(with_declared_types(columns->batch, *notes.declared));
    if (provenance_ == Provenance::add) {
      if (schema_.empty() && notes.declared != nullptr)
        columns->batch = value_of(with_optional_columns(columns->batch, *notes.declared));
      columns->batch = value_of(with_provenance(columns->batch, rows));
      columns->bytes += rows.size() * (sizeof(int32_t) + sizeof(int64_t));
    }
    const auto kept = std::make_shared<const Columns>(std::move(*columns));
    parcel.attachment = kept;
    parcel.attachment_bytes = kept->bytes;
    parcel.messages.push_back(
        {.rows = static_cast<uint32_t>(kept->batch->num_rows()), .attachment = kept.get()});
  }

  Result<std::unique_ptr<FileWriter>> begin(ByteSink& out, std::unique_ptr<ByteStream>) override {
    return parquet_writer(out, compression_, schema_);
  }

 private:
  // Takes the rows that it has to refuse out of `rows`.
  Columns build(std::vector<Row>& rows, const TypeNotes& notes, Batch& batch) const {
    while (!rows.empty()) {
      std::map<size_t, std::string> refused;
      Transposed columns(schema_, rows.size());
      for (size_t i = 0; i < rows.size(); ++i) {
        if (Status added = columns.add(rows[i].body, i); !added)
          refused[i] = std::move(added.error().message);
      }
      const auto built = value_of(columns.build(notes, refused));
      if (built != nullptr) return {built, static_cast<size_t>(arrow::util::TotalBufferSize(*built))};
      for (auto& [index, reason] : refused) {
        batch.refuse(rows[index], std::move(reason));
        rows[index].record = nullptr;
      }
      std::erase_if(rows, [](const Row& row) { return row.record == nullptr; });
    }
    return {};
  }

  std::optional<Compression> compression_;
  Provenance provenance_;
  arrow::FieldVector schema_;
};

std::unique_ptr<FileEncoder> make_encoder(const ParquetOptions& options) {
  return std::make_unique<ParquetEncoder>(options);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const ParquetModule weir_parquet{read_parquet_rows, make_encoder};

}  // namespace weir::formats
