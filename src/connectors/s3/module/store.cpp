#include <algorithm>
#include <deque>
#include <future>

#include "base/backoff.hpp"
#include "connectors/s3/module/client.hpp"
#include "connectors/s3/module/sdk.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::connectors {
namespace {

// Reads an object in ranges, several at once. A range is asked for again until it arrives, so an outage in
// the middle of an object repeats no record.
class Download final : public formats::ByteStream {
 public:
  Download(std::shared_ptr<S3Client> client, Object object, const std::stop_token& stop,
           ObjectStore::Report report)
      : client_(std::move(client)),
        object_(std::move(object)),
        report_(std::move(report)),
        limit_(object_.size),
        on_stop_(stop, [this] { given_up_.request_stop(); }) {
    ask_ahead(1);
  }
  ~Download() override { given_up_.request_stop(); }

  Result<size_t> read(std::span<char> into) override {
    if (position_ >= object_.size) return 0;
    if (position_ < block_offset_ || position_ >= block_offset_ + block_.size()) WEIR_TRY(next_block());
    const size_t count = block_.copy(into.data(), into.size(), position_ - block_offset_);
    position_ += count;
    return count;
  }

  std::optional<uint64_t> size() const override { return object_.size; }

  void seek(uint64_t offset, std::optional<uint64_t> length) override {
    position_ = offset;
    limit_ = std::min(object_.size, offset + length.value_or(object_.size));
  }

 private:
  struct Range {
    uint64_t offset;
    uint64_t end;
    std::future<Result<std::string>> bytes;
  };

  static constexpr uint64_t range_bytes = uint64_t{4} << 20;
  static constexpr size_t ranges_at_once = 4;

  Status next_block() {
    if (!ranges_.empty() && (position_ < ranges_[0].offset || position_ >= ranges_[0].end)) ranges_.clear();
    if (position_ >= limit_) limit_ = object_.size;
    ask_ahead(ranges_at_once);
    Range range = std::move(ranges_.front());
    ranges_.pop_front();
    block_ = WEIR_TRY(range.bytes.get());
    block_offset_ = range.offset;
    return {};
  }

  void ask_ahead(size_t count) {
    for (uint64_t offset = ranges_.empty() ? position_ : ranges_.back().end;
         offset < limit_ && ranges_.size() < count;) {
      const uint64_t end = std::min(limit_, offset + range_bytes);
      ranges_.push_back(
          {offset, end, std::async(std::launch::async, &Download::fetch, this, offset, end - offset)});
      offset = end;
    }
  }

  Result<std::string> fetch(uint64_t offset, size_t length) const {
    const std::stop_token stop = given_up_.get_token();
    for (Backoff backoff;;) {
      Result<std::string> bytes = client_->get(object_, offset, length, stop);
      if (bytes || bytes.error().kind != ErrorKind::unavailable || stop.stop_requested()) return bytes;
      report_(bytes.error());
      if (!sleep_for(backoff.next(), stop)) return bytes;
    }
  }

  std::shared_ptr<S3Client> client_;
  Object object_;
  ObjectStore::Report report_;
  uint64_t position_ = 0;
  uint64_t limit_;  // of reading ahead
  std::string block_;
  uint64_t block_offset_ = 0;
  std::stop_source given_up_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::deque<Range> ranges_;  // last, because destroying them waits for their threads
};

// Gathers an object in a scratch file, so that memory stays small and an upload can be repeated.
class Upload final : public ObjectOutput {
 public:
  Upload(std::shared_ptr<S3Client> client, std::string key, Descriptor file, DiskRoom room,
         const std::stop_token& cancel)
      : client_(std::move(client)),
        key_(std::move(key)),
        file_(std::move(file)),
        room_(std::move(room)),
        cancel_(cancel) {}

  Status write(std::span<const std::string_view> pieces) override {
    if (!room_.attempt("a temporary file", [&] { return append_all_or_nothing(file_, pieces); }))
      return fatal("cannot gather {} in a temporary file: {}; set TMPDIR", client_->shown(key_),
                   errno_text());
    for (const std::string_view piece : pieces) size_bytes_ += piece.size();
    return {};
  }

  bool can_start_over() const override { return true; }

  Result<std::unique_ptr<formats::ByteStream>> start_over() override {
    ::lseek(file_.get(), 0, SEEK_SET);
    size_bytes_ = 0;
    return std::make_unique<formats::DescriptorStream>(
        std::exchange(file_, WEIR_TRY(formats::scratch_file())));
  }

  Status publish() override { return client_->put(key_, file_, size_bytes_, cancel_); }

 private:
  std::shared_ptr<S3Client> client_;
  std::string key_;
  Descriptor file_;
  DiskRoom room_;
  const std::stop_token& cancel_;
};

class S3Store final : public ObjectStore {
 public:
  explicit S3Store(const BucketOptions& options) : client_(S3Client::open(options)) {}

  std::string shown(const std::string& name) const override { return client_->shown(name); }

  Result<std::optional<Object>> find(const std::string& name, const std::stop_token& stop) override {
    return client_->head(name, stop);
  }

  Result<std::vector<Object>> list(const std::string& folder, FunctionRef<bool(std::string_view)>,
                                   const std::stop_token& stop) override {
    return client_->list(folder, stop);
  }

  Result<std::unique_ptr<formats::ByteStream>> open(const Object& object, const std::stop_token& stop,
                                                    const Report& report) override {
    return std::make_unique<Download>(client_, object, stop, report);
  }

  Result<std::unique_ptr<ObjectOutput>> create(const std::string& name, Publishing,
                                               const std::stop_token& cancel) override {
    return std::make_unique<Upload>(client_, name, WEIR_TRY(formats::scratch_file()), disk_room(cancel),
                                    cancel);
  }

  Status remove(const std::string& name, const std::stop_token& stop) override {
    return client_->remove(name, stop);
  }

  Status remove_folder(const std::string& folder, const std::stop_token& stop) override {
    for (const Object& object : WEIR_TRY(client_->list(folder, stop)))
      WEIR_TRY(client_->remove(object.name, stop));
    return {};
  }

  bool is_remote() const override { return true; }

 private:
  std::shared_ptr<S3Client> client_;
};

std::shared_ptr<ObjectStore> open_store(const BucketOptions& options) {
  return std::make_shared<S3Store>(options);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const S3Module weir_s3{open_store, open_queue};

}  // namespace weir::connectors
