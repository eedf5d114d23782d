#include "formats/parquet/module/writer.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/extension/json.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/compression.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <unordered_set>

#include "formats/parquet/module/arrow_status.hpp"
#include "formats/parquet/module/column_builder.hpp"
#include "formats/parquet/module/dictionaries.hpp"
#include "formats/parquet/module/reader.hpp"

namespace weir::formats {
namespace {

constexpr int64_t row_group_rows = 131'072;
constexpr size_t row_group_bytes = size_t{16} << 20;

// Arrow writes a file in pieces of a few bytes, which are gathered here.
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
    constexpr size_t most_gathered = 64 << 10;
    position_ += size;
    const std::string_view piece(static_cast<const char*>(data), size);
    if (gathered_.size() + piece.size() > most_gathered) return pass_on(piece);
    gathered_ += piece;
    return {};
  }

  arrow::Status pass_on(std::string_view more = {}) {
    const std::string gathered = std::exchange(gathered_, {});
    if (closed() || (gathered.empty() && more.empty())) return {};
    const Status status = out_->write({{gathered, more}});
    return status ? arrow::Status() : arrow::Status::IOError(status.error().message);
  }

 private:
  ByteSink* out_;
  std::string gathered_;
  int64_t position_ = 0;
};

arrow::Compression::type codec(std::optional<Compression> compression) {
  if (!compression) return arrow::Compression::SNAPPY;
  if (compression == Compression::none) return arrow::Compression::UNCOMPRESSED;
  return compression == Compression::gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD;
}

// Whether a sample shows nearly every value to be new. A dictionary of those is built only to be given up.
bool is_mostly_distinct(const arrow::Array& column) {
  constexpr int64_t sample = 2048;
  const arrow::Type::type id = column.type_id();
  const bool is_wide_number =
      id == arrow::Type::INT64 || id == arrow::Type::DOUBLE || id == arrow::Type::TIMESTAMP;
  if (column.length() < sample || (!is_wide_number && id != arrow::Type::STRING)) return false;
  std::unordered_set<std::string_view> seen(sample);
  int64_t values = 0;
  for (int64_t i = 0; i < sample; ++i) {
    const int64_t row = i * (column.length() / sample);
    if (column.IsNull(row)) continue;
    ++values;
    seen.insert(is_wide_number
                    ? std::string_view(column.data()->GetValues<char>(1, (column.offset() + row) * 8), 8)
                    : static_cast<const arrow::BinaryArray&>(column).GetView(row));
  }
  return std::ssize(seen) * 100 > values * 95;
}

// Whether a sample of long texts, such as UUIDs and hashes, shrinks by less than a twentieth. Snappy is at
// its slowest on those, for the writer and for every reader.
bool is_incompressible(const arrow::Array& column) {
  constexpr int64_t sample_bytes = 64 << 10;
  constexpr int64_t least_bytes_a_value = 24;  // the lengths that are written between values do shrink
  if (column.type_id() != arrow::Type::STRING) return false;
  const auto& texts = static_cast<const arrow::BinaryArray&>(column);
  if (texts.total_values_length() < std::max(sample_bytes, texts.length() * least_bytes_a_value))
    return false;
  const uint8_t* sample =
      texts.raw_data() + texts.value_offset(0) + ((texts.total_values_length() - sample_bytes) / 2);
  const auto snappy = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  std::vector<uint8_t> room(snappy->MaxCompressedLen(sample_bytes, sample));
  return snappy->Compress(sample_bytes, sample, std::ssize(room), room.data()).ValueOr(0) >
         sample_bytes * 19 / 20;
}

std::shared_ptr<parquet::WriterProperties> properties_for(const arrow::Table* first, bool is_all,
                                                          std::optional<Compression> compression) {
  constexpr int64_t rows_worth_dictionaries = 256;
  parquet::WriterProperties::Builder properties;
  properties.compression(codec(compression))
      ->dictionary_pagesize_limit(int64_t{256} << 10)
      ->max_row_group_length(2 * row_group_rows)
      ->write_batch_size(16'384)
      ->disable_write_page_index()
      ->set_size_statistics_level(parquet::SizeStatisticsLevel::None)
      ->disable_statistics();
  if (is_all && first != nullptr && first->num_rows() < rows_worth_dictionaries)
    properties.disable_dictionary();
  for (int i = 0; first != nullptr && i < first->num_columns(); ++i) {
    const std::string& name = first->field(i)->name();
    const arrow::Array& column = *first->column(i)->chunk(0);
    // Readers skip row groups by the statistics of flat columns alone.
    properties.enable_statistics(name);
    if (column.type_id() == arrow::Type::DICTIONARY) properties.enable_dictionary(name);
    if (!is_mostly_distinct(column)) continue;
    properties.disable_dictionary(name);
    if (!compression && is_incompressible(column))
      properties.compression(name, arrow::Compression::UNCOMPRESSED);
  }
  return properties.build();
}

// The pieces' types differ at most in their dictionaries.
Result<std::shared_ptr<arrow::Array>> joined(arrow::ArrayVector pieces, const TypePointer& type) {
  if (pieces.size() == 1 && pieces[0]->type()->Equals(type)) return pieces[0];
  if (!std::ranges::all_of(pieces,
                           [&](const auto& piece) { return piece->type()->Equals(pieces[0]->type()); })) {
    for (auto& piece : pieces) piece = WEIR_TRY(convert_column(piece, type));
    if (std::ranges::contains(pieces, nullptr))
      return fatal("a column of the type {} cannot be written", type->ToString());
  }
  return arrow::MakeArray(
      WEIR_TRY(without_unused_entries(WEIR_TRY(checked(arrow::Concatenate(pieces)))->data())));
}

// Encoding columns side by side costs two more copies of them. With two cores, the workers keep the other
// busy.
bool has_cores_to_spare() { return arrow::GetCpuThreadPoolCapacity() > 2; }

class ParquetWriter final : public FileWriter {
 public:
  ParquetWriter(ByteSink& out, std::optional<Compression> compression, arrow::FieldVector fields)
      : out_(out), compression_(compression), fields_(std::move(fields)) {}
  ~ParquetWriter() override { abandon(); }

  Status write(std::span<Message* const> messages) override {
    for (const Message* message : messages) {
      if (pending_rows_ >= row_group_rows || pending_bytes_ >= row_group_bytes) {
        WEIR_TRY(flush());
        // Arrow keeps a group in memory until the next one starts.
        if (has_cores_to_spare()) WEIR_TRY(start_buffered_group());
      }
      const auto& columns = *static_cast<const Columns*>(message->attachment);
      pending_.push_back(columns.batch);
      pending_rows_ += columns.batch->num_rows();
      pending_bytes_ += columns.bytes;
    }
    return {};
  }

  Status finish() override {
    is_finishing_ = true;
    WEIR_TRY(write_pending());
    return close_file();
  }

  size_t held_bytes() const override { return pending_bytes_; }

  Status flush() override {
    WEIR_TRY(write_pending());
    return checked(stream_->pass_on());
  }

 private:
  Status close_file() {
    WEIR_TRY(checked(file_->Close()));
    return checked(stream_->pass_on());
  }

  Status write_pending() {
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
    const bool starts = file_ == nullptr || !file_->schema()->Equals(arrow::Schema(fields_));
    const auto group = conformed.empty() ? nullptr : WEIR_TRY(as_one(conformed, starts));
    if (starts && !WEIR_TRY(start_file(group.get()))) return false;
    if (group != nullptr) WEIR_TRY(write_group(*group));
    return true;
  }

  // A column stays in pieces, unless it is to be sampled, is for another thread, or has dictionaries to
  // unite.
  Result<std::shared_ptr<arrow::Table>> as_one(const arrow::RecordBatchVector& batches,
                                               bool to_sample) const {
    arrow::ChunkedArrayVector columns;
    for (const auto& field : fields_) {
      arrow::ArrayVector pieces;
      for (const auto& batch : batches) pieces.push_back(batch->column(static_cast<int>(columns.size())));
      const auto is_plain = [&](const auto& piece) { return piece->type()->Equals(field->type()); };
      if (to_sample || has_cores_to_spare() || !std::ranges::all_of(pieces, is_plain))
        pieces = {WEIR_TRY(joined(std::move(pieces), field->type()))};
      columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(pieces)));
    }
    return arrow::Table::Make(arrow::schema(fields_), std::move(columns));
  }

  Status start_buffered_group() {
    return std::exchange(group_started_, true) ? Status() : checked(file_->NewBufferedRowGroup());
  }

  // A buffered group's columns are encoded on all cores.
  Status write_group(const arrow::Table& group) {
    if (group_started_ || (has_cores_to_spare() && group.num_rows() >= rows_worth_threads)) {
      WEIR_TRY(start_buffered_group());
      group_started_ = false;
      arrow::ArrayVector columns;
      for (const auto& column : group.columns()) columns.push_back(column->chunk(0));
      return checked(
          file_->WriteRecordBatch(*arrow::RecordBatch::Make(group.schema(), group.num_rows(), columns)));
    }
    WEIR_TRY(checked(file_->NewRowGroup()));
    for (const auto& column : group.columns()) WEIR_TRY(checked(file_->WriteColumnChunk(column)));
    return {};
  }

  // Null if a column's type cannot hold its values; that column is JSON from then on.
  Result<std::shared_ptr<arrow::RecordBatch>> conform(const arrow::RecordBatch& batch) {
    arrow::ArrayVector columns;
    for (auto& field : fields_) {
      const std::shared_ptr<arrow::Array> column = batch.GetColumnByName(field->name());
      if (column != nullptr && without_dictionaries(column->type())->Equals(field->type())) {
        columns.push_back(column);
        continue;
      }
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

  Result<bool> start_file(const arrow::Table* first) {
    if (file_ != nullptr) {
      if (!out_.can_start_over())
        return fatal(
            "later records do not fit the Parquet columns that were already written; give a `schema`");
      WEIR_TRY(close_file());
      std::unique_ptr<ByteStream> written = WEIR_TRY(out_.start_over());
      if (written_ == nullptr) written_ = std::move(written);
    }
    group_started_ = false;
    stream_ = std::make_shared<SinkStream>(out_);
    const auto properties = properties_for(first, is_finishing_ && written_ == nullptr, compression_);
    const auto arrow_properties =
        parquet::ArrowWriterProperties::Builder().set_use_threads(true)->store_schema()->build();
    file_ = WEIR_TRY(checked(parquet::arrow::FileWriter::Open(
        arrow::Schema(fields_), arrow::default_memory_pool(), stream_, properties, arrow_properties)));
    return written_ == nullptr ? true : copy_written();
  }

  Result<bool> copy_written() {
    const std::unique_ptr<ColumnReader> reader = WEIR_TRY(ColumnReader::open(written_));
    constexpr size_t batches_in_a_group = 4;
    arrow::RecordBatchVector group;
    for (bool more = true; more;) {
      const std::shared_ptr<arrow::RecordBatch> batch = WEIR_TRY(reader->next());
      more = batch != nullptr;
      if (more && group.emplace_back(WEIR_TRY(conform(*batch))) == nullptr) return false;
      if (group.size() == batches_in_a_group || (!more && !group.empty()))
        WEIR_TRY(write_group(*WEIR_TRY(as_one(std::exchange(group, {}), false))));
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
  bool is_finishing_ = false;
  bool group_started_ = false;           // a buffered one, which has no rows yet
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
