#include "formats/parquet/module/writer.hpp"

#include <arrow/array/util.h>
#include <arrow/extension/json.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/column_builder.hpp"
#include "formats/parquet/module/reader.hpp"

namespace weir::formats {
namespace {

constexpr int64_t row_group_rows = 262'144;
constexpr size_t row_group_bytes = size_t{24} << 20;

class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(ByteSink& out) : out_(&out) {}

  /// Arrow completes a file when its writer is destroyed, which one that is given up must not be.
  arrow::Status Close() override {
    out_ = nullptr;
    return {};
  }
  bool closed() const override { return out_ == nullptr; }
  arrow::Result<int64_t> Tell() const override { return position_; }

  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    if (closed()) return {};
    const Status status = out_->write({{std::string_view(static_cast<const char*>(data), size)}});
    return status ? arrow::Status() : arrow::Status::IOError(status.error().message);
  }

 private:
  ByteSink* out_;
  int64_t position_ = 0;
};

arrow::Compression::type codec(std::optional<Compression> compression) {
  if (!compression) return arrow::Compression::SNAPPY;
  if (compression == Compression::none) return arrow::Compression::UNCOMPRESSED;
  return compression == Compression::gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD;
}

class ParquetWriter final : public FileWriter {
 public:
  ParquetWriter(ByteSink& out, std::optional<Compression> compression, arrow::FieldVector fields)
      : out_(out), compression_(compression), fields_(std::move(fields)) {}
  ~ParquetWriter() override { abandon(); }

  Status write(std::span<Message* const> messages) override {
    for (const Message* message : messages) {
      const auto& columns = *static_cast<const Columns*>(message->attachment);
      pending_.push_back(columns.batch);
      pending_rows_ += columns.batch->num_rows();
      pending_bytes_ += columns.bytes;
      if (pending_rows_ >= row_group_rows || pending_bytes_ >= row_group_bytes) WEIR_TRY(flush());
    }
    return {};
  }

  Status finish() override {
    WEIR_TRY(flush());
    return checked(file_->Close());
  }

 private:
  Status flush() {
    for (const auto& batch : pending_) fields_ = common_fields(std::move(fields_), batch->schema()->fields());
    for (auto& field : fields_) field = field->WithType(storable_type(field->type()));
    // Other readers refuse a file without columns.
    if (fields_.empty()) fields_.push_back(arrow::field("empty", arrow::null()));
    while (!WEIR_TRY(try_flush())) {
    }
    written_ = nullptr;
    pending_.clear();
    pending_rows_ = 0;
    pending_bytes_ = 0;
    return {};
  }

  // False if a column had to be widened on the way.
  Result<bool> try_flush() {
    arrow::RecordBatchVector conformed;
    for (const auto& batch : pending_) {
      conformed.push_back(WEIR_TRY(conform(*batch)));
      if (conformed.back() == nullptr) return false;
    }
    if (file_ == nullptr || !file_->schema()->Equals(arrow::Schema(fields_))) {
      if (!WEIR_TRY(start_file())) return false;
    }
    if (conformed.empty()) return true;
    WEIR_TRY(checked(file_->NewBufferedRowGroup()));
    WEIR_TRY(
        checked(file_->WriteRecordBatch(*WEIR_TRY(checked(arrow::ConcatenateRecordBatches(conformed))))));
    return true;
  }

  // Null if a column's type cannot hold its values; that column is JSON from then on.
  Result<std::shared_ptr<arrow::RecordBatch>> conform(const arrow::RecordBatch& batch) {
    arrow::ArrayVector columns;
    for (auto& field : fields_) {
      if (batch.schema()->GetAllFieldIndices(field->name()).size() > 1)
        return fatal("two columns are named \"{}\"; add a step that picks the fields", field->name());
      const std::shared_ptr<arrow::Array> column = batch.GetColumnByName(field->name());
      columns.push_back(column ? WEIR_TRY(convert_column(column, field->type()))
                               : WEIR_TRY(checked(arrow::MakeArrayOfNull(field->type(), batch.num_rows()))));
      if (columns.back() == nullptr) {
        if (field->type()->Equals(arrow::extension::json()))
          return fatal("the column \"{}\" is too large", field->name());
        field = field->WithType(arrow::extension::json());
        return nullptr;
      }
    }
    return arrow::RecordBatch::Make(arrow::schema(fields_), batch.num_rows(), std::move(columns));
  }

  Result<bool> start_file() {
    if (file_ != nullptr) {
      if (!out_.can_start_over())
        return fatal(
            "later records do not fit the Parquet columns that were already written; give a `schema`");
      WEIR_TRY(checked(file_->Close()));
      std::unique_ptr<ByteStream> written = WEIR_TRY(out_.start_over());
      if (written_ == nullptr) written_ = std::move(written);
    }
    stream_ = std::make_shared<SinkStream>(out_);
    const auto properties = parquet::WriterProperties::Builder()
                                .compression(codec(compression_))
                                ->dictionary_pagesize_limit(int64_t{256} << 10)
                                ->max_row_group_length(2 * row_group_rows)
                                ->build();
    const auto arrow_properties =
        parquet::ArrowWriterProperties::Builder().set_use_threads(true)->store_schema()->build();
    file_ = WEIR_TRY(checked(parquet::arrow::FileWriter::Open(
        arrow::Schema(fields_), arrow::default_memory_pool(), stream_, properties, arrow_properties)));
    return written_ == nullptr ? true : copy_written();
  }

  Result<bool> copy_written() {
    const std::unique_ptr<ColumnReader> reader = WEIR_TRY(ColumnReader::open(written_));
    for (size_t count = 0; const auto batch = WEIR_TRY(reader->next()); ++count) {
      constexpr size_t batches_in_a_group = 4;
      const std::shared_ptr<arrow::RecordBatch> conformed = WEIR_TRY(conform(*batch));
      if (conformed == nullptr) return false;
      if (count % batches_in_a_group == 0) WEIR_TRY(checked(file_->NewBufferedRowGroup()));
      WEIR_TRY(checked(file_->WriteRecordBatch(*conformed)));
    }
    return true;
  }

  void abandon() {
    if (stream_ != nullptr) std::ignore = stream_->Close();
  }

  ByteSink& out_;
  std::optional<Compression> compression_;
  arrow::FieldVector fields_;
  arrow::RecordBatchVector pending_;
  int64_t pending_rows_ = 0;
  size_t pending_bytes_ = 0;
  std::shared_ptr<ByteStream> written_;  // the file in its old schema, while it is being written again
  std::shared_ptr<SinkStream> stream_;
  std::unique_ptr<parquet::arrow::FileWriter> file_;
};

}  // namespace

std::unique_ptr<FileWriter> parquet_writer(ByteSink& out, std::optional<Compression> compression,
                                           arrow::FieldVector fields) {
  return std::make_unique<ParquetWriter>(out, compression, std::move(fields));
}

}  // namespace weir::formats
