#include "connectors/objects/object_reader.hpp"

#include "record/codes.hpp"

namespace weir::connectors {
namespace {

class CountedStream final : public formats::ByteStream {
 public:
  CountedStream(std::unique_ptr<ByteStream> stream, uint64_t& count)
      : stream_(std::move(stream)), count_(count) {}

  Result<size_t> read(std::span<char> into) override {
    const size_t size = WEIR_TRY(stream_->read(into));
    count_ += size;
    return size;
  }
  std::optional<uint64_t> size() const override { return stream_->size(); }
  void seek(uint64_t offset, std::optional<uint64_t> length) override { stream_->seek(offset, length); }

 private:
  std::unique_ptr<ByteStream> stream_;
  uint64_t& count_;
};

}  // namespace

Status read_object(std::unique_ptr<formats::ByteStream> bytes, const std::string& shown,
                   const formats::FileFormatOptions& format, FunctionRef<bool(Batch, uint64_t)> take,
                   DrivingInlet* driver) {
  if (bytes == nullptr) return fatal("{} was removed before it could be read", shown);
  uint64_t bytes_read = 0;
  const auto records = format.reader({std::make_unique<CountedStream>(std::move(bytes), bytes_read), shown},
                                     format.type_of(shown));
  if (!records) return within(shown, records.error());
  Result<bool> more = true;
  const auto read_one = [&] {
    Batch batch;
    more = (*records)->next(batch);
    return more.value_or(false) && take(std::move(batch), bytes_read);
  };
  if (driver != nullptr) {
    driver->drive(read_one);
  } else {
    while (read_one()) {
    }
  }
  return more ? Status() : within(shown, more.error());
}

Batch unreadable_object(const std::string& shown, std::string reason) {
  Batch batch;
  batch.decode = [origin = batch.add_origin({shown, "file"}), reason = std::move(reason)](Batch& own) {
    own.refuse(own.make_row(Value::bytes(""), {}, origin, 0), reason, std::string(codes::unreadable_file));
  };
  return batch;
}

}  // namespace weir::connectors
