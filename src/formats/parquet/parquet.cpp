#include "formats/parquet/parquet.hpp"

#include "base/module.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::formats {
namespace {

Result<const ParquetModule*> arrow() { return load_module<ParquetModule>("parquet"); }

}  // namespace

Result<std::unique_ptr<RecordReader>> read_parquet(Input input) {
  input.bytes = WEIR_TRY(make_seekable(std::move(input.bytes)));
  return WEIR_TRY(arrow())->reader(std::move(input));
}

Result<std::unique_ptr<FileEncoder>> parquet_encoder(const ParquetOptions& options) {
  return WEIR_TRY(arrow())->encoder(options);
}

}  // namespace weir::formats
