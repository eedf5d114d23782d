#include "formats/parquet/module/reader.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <algorithm>

#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/arrow_table.hpp"
#include "record/source.hpp"

namespace weir::formats {
namespace {

// Arrow's own `ReadAt` seeks and reads under a lock.
class SeekableFile final : public arrow::io::RandomAccessFile {
 public:
  explicit SeekableFile(std::shared_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(bytes_->size().value_or(0)); }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return {};
  }

  arrow::Result<int64_t> Read(int64_t length, void* into) override {
    bytes_->seek(position_, length);
    std::span room(static_cast<char*>(into), length);
    while (!room.empty()) {
      const Result<size_t> count = bytes_->read(room);
      if (!count) return arrow::Status::IOError(count.error().message);
      if (*count == 0) break;
      room = room.subspan(*count);
    }
    position_ += length - std::ssize(room);
    return length - std::ssize(room);
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t length) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateResizableBuffer(length));
    ARROW_ASSIGN_OR_RAISE(const int64_t count, Read(length, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(count, false));
    return buffer;
  }

 private:
  std::shared_ptr<ByteStream> bytes_;
  int64_t position_ = 0;
};

int64_t rows_at_a_time(const parquet::FileMetaData& file) {
  constexpr int64_t wanted_bytes = 8 << 20;
  constexpr int64_t most_rows = 32'768;
  int64_t row_bytes = 1;
  for (int i = 0; i < file.num_row_groups(); ++i) {
    const auto group = file.RowGroup(i);
    row_bytes = std::max(row_bytes, group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1));
  }
  return std::clamp<int64_t>(wanted_bytes / row_bytes, 1, most_rows);
}

class FileColumnReader final : public ColumnReader {
 public:
  Status start(std::shared_ptr<ByteStream> bytes) {
    parquet::ReaderProperties file_properties;
    file_properties.enable_buffered_stream();  // a row group can be larger than memory
    file_properties.set_buffer_size(int64_t{2} << 20);
    file_properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    WEIR_TRY(checked(builder.Open(std::make_shared<SeekableFile>(std::move(bytes)), file_properties)));

    parquet::ArrowReaderProperties properties;
    properties.set_use_threads(true);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // nanoseconds end in 2262
    properties.set_batch_size(rows_at_a_time(*builder.raw_reader()->metadata()));
    file_ = WEIR_TRY(checked(builder.properties(properties)->Build()));
    batches_ = WEIR_TRY(checked(file_->GetRecordBatchReader()));
    return {};
  }

  Result<std::shared_ptr<arrow::RecordBatch>> next() override { return checked(batches_->Next()); }

 private:
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

class RowReader final : public RecordReader {
 public:
  RowReader(std::unique_ptr<ColumnReader> columns, std::string name)
      : columns_(std::move(columns)), name_(std::move(name)) {}

  Result<bool> next(Batch& batch) override {
    while (table_ == nullptr || next_row_ == table_->batch()->num_rows()) {
      std::shared_ptr<arrow::RecordBatch> columns = WEIR_TRY(columns_->next());
      if (columns == nullptr) return false;
      table_ = std::make_shared<ArrowTable>(std::move(columns));
      next_row_ = 0;
    }
    constexpr size_t most_rows = 4096;
    const size_t wanted =
        std::clamp<size_t>(2 * Source::batch_bytes / table_->typical_row_bytes(), 1, most_rows);
    const uint32_t count = std::min<size_t>(wanted, table_->batch()->num_rows() - next_row_);
    batch.keep_alive(table_, count * table_->typical_row_bytes());
    batch.decode = [table = table_.get(), first = next_row_, count, number = number_,
                    origin = batch.add_origin({name_, "row"})](Batch& own) {
      own.rows.reserve(count);
      for (uint32_t i = 0; i < count; ++i)
        own.rows.push_back(own.make_row(Value::table_row(*table, first + i), {}, origin, number + i));
    };
    next_row_ += count;
    number_ += count;
    return true;
  }

 private:
  std::unique_ptr<ColumnReader> columns_;
  std::string name_;
  std::shared_ptr<ArrowTable> table_;
  uint32_t next_row_ = 0;
  int64_t number_ = 1;
};

}  // namespace

Result<std::unique_ptr<ColumnReader>> ColumnReader::open(std::shared_ptr<ByteStream> bytes) {
  auto reader = std::make_unique<FileColumnReader>();
  WEIR_TRY(reader->start(std::move(bytes)));
  return reader;
}

Result<std::unique_ptr<RecordReader>> read_parquet_rows(Input input) {
  return std::make_unique<RowReader>(WEIR_TRY(ColumnReader::open(std::move(input.bytes))),
                                     std::move(input.name));
}

}  // namespace weir::formats
