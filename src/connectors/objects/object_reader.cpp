#include "connectors/objects/object_reader.hpp"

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

Result<ObjectReader> ObjectReader::open(std::unique_ptr<formats::ByteStream> bytes, std::string shown,
                                        const formats::FileFormatOptions& format) {
  ObjectReader reader;
  auto records = format.reader({std::make_unique<CountedStream>(std::move(bytes), *reader.bytes_read_), shown},
                               format.type_of(shown));
  if (!records) return within(shown, std::move(records.error()));
  reader.records_ = std::move(*records);
  reader.shown_ = std::move(shown);
  return reader;
}

Result<std::optional<Batch>> ObjectReader::next() {
  Batch batch;
  Result<bool> more = records_->next(batch);
  if (!more) return within(shown_, std::move(more.error()));
  if (!*more) return std::nullopt;
  return batch;
}

bool wait_for_room(Inlet& inlet, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (inlet.wait_for_room(std::chrono::seconds(1))) return !stop.stop_requested();
  }
  return false;
}

}  // namespace weir::connectors
