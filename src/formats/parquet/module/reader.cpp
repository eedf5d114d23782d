#include "formats/parquet/module/reader.hpp"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/arrow_table.hpp"
#include "formats/parquet/module/dictionaries.hpp"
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

// A few bytes of a file can claim any size.
class BoundedPool final : public arrow::ProxyMemoryPool {
 public:
  BoundedPool() : ProxyMemoryPool(arrow::default_memory_pool()) {}

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    return size > most_bytes ? refusal() : ProxyMemoryPool::Allocate(size, alignment, out);
  }
  arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t** memory) override {
    return size > most_bytes ? refusal() : ProxyMemoryPool::Reallocate(old_size, size, alignment, memory);
  }

 private:
  static constexpr int64_t most_bytes = int64_t{1} << 30;

  static arrow::Status refusal() {
    return arrow::Status::CapacityError("once decompressed, a page is larger than the limit of 1 GiB");
  }
};

arrow::MemoryPool* bounded_pool() {
  static auto* const pool = new BoundedPool();  // Arrow's threads may free into it until the process ends
  return pool;
}

constexpr int64_t wanted_bytes = 8 << 20;

// The sizes in a footer are from before dictionaries are expanded, so this is only an upper bound.
int64_t most_rows_at_a_time(const parquet::FileMetaData& file) {
  constexpr int64_t most_rows = 32'768;
  int64_t row_bytes = 1;
  for (int i = 0; i < file.num_row_groups(); ++i) {
    const auto group = file.RowGroup(i);
    row_bytes = std::max(row_bytes, group->total_byte_size() / std::max<int64_t>(group->num_rows(), 1));
  }
  return std::clamp<int64_t>(wanted_bytes / row_bytes, 1, most_rows);
}

// Few, until it shows how far they expand; but more where each of them could repeat all that the file holds.
int64_t first_rows(const parquet::FileMetaData& file) {
  constexpr int64_t few = 32;
  if (file.num_row_groups() != 1) return few;
  return std::max(few, wanted_bytes / std::max<int64_t>(file.RowGroup(0)->total_byte_size(), 1));
}

// Whether every page of this text refers to a small dictionary.
bool has_few_values(const parquet::ColumnChunkMetaData& chunk) {
  constexpr int64_t most_dictionary_bytes = 32 << 10;
  if (chunk.type() != parquet::Type::BYTE_ARRAY || !chunk.has_dictionary_page()) return false;
  const auto is_plain_data = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
           pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
  };
  const auto is_delta = [](parquet::Encoding::type encoding) {
    return encoding == parquet::Encoding::DELTA_BYTE_ARRAY ||
           encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY;
  };
  constexpr int64_t most_bytes_a_value = 4;
  return chunk.data_page_offset() - chunk.dictionary_page_offset() <= most_dictionary_bytes &&
         chunk.total_uncompressed_size() <= chunk.num_values() * most_bytes_a_value &&
         std::ranges::none_of(chunk.encoding_stats(), is_plain_data) &&
         std::ranges::none_of(chunk.encodings(), is_delta);
}

// Returns whether there are any.
bool keep_dictionaries(const parquet::FileMetaData& file, parquet::ArrowReaderProperties& properties) {
  constexpr int64_t least_rows_in_a_group = 8'192;
  if (file.num_row_groups() == 0 || file.num_rows() / file.num_row_groups() < least_rows_in_a_group)
    return false;
  std::vector<bool> wanted;
  wanted.reserve(file.num_columns());
  for (int i = 0; i < file.num_columns(); ++i)
    wanted.push_back(file.schema()->Column(i)->logical_type()->is_string());
  for (int group = 0; group < file.num_row_groups(); ++group) {
    const auto chunks = file.RowGroup(group);
    const bool is_short = chunks->num_rows() < least_rows_in_a_group;
    for (int i = 0; i < file.num_columns(); ++i) {
      const auto chunk = chunks->ColumnChunk(i);
      wanted[i] = wanted[i] && (has_few_values(*chunk) || (is_short && chunk->has_dictionary_page()));
    }
  }
  for (int i = 0; i < file.num_columns(); ++i) properties.set_read_dictionary(i, wanted[i]);
  return std::ranges::contains(wanted, true);
}

class FileColumnReader final : public ColumnReader {
 public:
  Status start(std::shared_ptr<ByteStream> bytes) {
    parquet::ReaderProperties file_properties(bounded_pool());
    file_properties.enable_buffered_stream();  // a row group can be larger than memory
    file_properties.set_buffer_size(int64_t{256} << 10);
    file_properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    WEIR_TRY(checked(builder.Open(std::make_shared<SeekableFile>(std::move(bytes)), file_properties)));

    parquet::ArrowReaderProperties properties;
    const std::shared_ptr<parquet::FileMetaData> file = builder.raw_reader()->metadata();
    properties.set_use_threads(file->num_rows() >= rows_worth_threads);
    keeps_dictionaries_ = keep_dictionaries(*file, properties);
    properties.set_pre_buffer(false);
    properties.set_arrow_extensions_enabled(true);
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // nanoseconds end in 2262
    most_rows_ = most_rows_at_a_time(*file);
    rows_ = std::min(first_rows(*file), most_rows_);
    properties.set_batch_size(rows_);
    file_ = WEIR_TRY(checked(builder.memory_pool(bounded_pool())->properties(properties)->Build()));
    return {};
  }

  // Each row group has dictionaries of its own, and Arrow cannot put two into one nested column.
  Result<std::shared_ptr<arrow::RecordBatch>> next() override {
    while (true) {
      if (batches_ != nullptr) {
        if (auto batch = WEIR_TRY(checked(batches_->Next()))) {
          for (const auto& column : batch->column_data()) WEIR_TRY(check_indexes(*column));
          adapt_to(*batch);
          return batch;
        }
      }
      if (next_group_ == file_->num_row_groups()) return nullptr;
      std::vector<int> groups{next_group_++};
      while (!keeps_dictionaries_ && next_group_ < file_->num_row_groups()) groups.push_back(next_group_++);
      batches_ = WEIR_TRY(checked(file_->GetRecordBatchReader(groups)));
    }
  }

 private:
  void adapt_to(const arrow::RecordBatch& batch) {
    const int64_t row_bytes =
        1 + (arrow::util::TotalBufferSize(batch) / std::max<int64_t>(batch.num_rows(), 1));
    rows_ = std::clamp<int64_t>(4 * wanted_bytes / row_bytes, 1, std::min(32 * rows_, most_rows_));
    file_->set_batch_size(rows_);
  }

  int64_t rows_ = 0;
  int64_t most_rows_ = 0;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int next_group_ = 0;
  bool keeps_dictionaries_ = false;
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
    constexpr size_t most_rows = 8192;
    const size_t wanted =
        std::clamp<size_t>(4 * Source::batch_bytes / table_->typical_row_bytes(), 1, most_rows);
    const uint32_t count = std::min<size_t>(wanted, table_->batch()->num_rows() - next_row_);
    batch.keep_alive(table_, count * table_->typical_row_bytes());
    TypeNotes notes;
    notes.source = table_.get();
    batch.decode = [table = table_.get(), first = next_row_, count, number = number_,
                    origin = batch.add_origin({name_, "row", notes.store(batch.arena())})](Batch& own) {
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
