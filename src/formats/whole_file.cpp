#include "formats/whole_file.hpp"

#include "formats/chunk_reader.hpp"
#include "record/limits.hpp"
#include "record/source.hpp"

namespace weir::formats {
namespace {

class WholeFileReader final : public RecordReader {
 public:
  explicit WholeFileReader(Input input) : input_(std::move(input)) {}

  Result<bool> next(Batch& batch) override {
    if (std::exchange(done_, true)) return false;
    const Origin* origin = batch.add_origin({input_.name, "record"});
    Buffer bytes;
    for (size_t count = 1; count > 0 && bytes.size() <= max_record_bytes;) {
      char* to = bytes.reserve(Source::batch_bytes);
      count = WEIR_TRY(input_.bytes->read({to, Source::batch_bytes}));
      bytes.commit(to + count);
    }
    if (bytes.size() > max_record_bytes) {
      refuse_oversized(batch, bytes.view(), origin, 1);
      return true;
    }
    batch.input() = std::move(bytes);
    batch.decode = [origin](Batch& own) {
      const std::string_view content = own.input().view();
      own.rows.push_back(own.make_row(Value::string_or_bytes(content).stable(), content, origin, 1));
    };
    return true;
  }

 private:
  Input input_;
  bool done_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> read_whole_file(Input input) {
  return std::make_unique<WholeFileReader>(std::move(input));
}

}  // namespace weir::formats
