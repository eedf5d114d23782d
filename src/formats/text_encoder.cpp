#include "formats/text_encoder.hpp"

#include "config/expression.hpp"

namespace weir::formats {
namespace {

class TextWriter final : public FileWriter {
 public:
  TextWriter(ByteSink& out, Punctuation punctuation, Compression compression)
      : out_(out), punctuation_(punctuation), compression_(compression) {}

  Status write(std::span<Message* const> messages) override {
    pieces_.clear();
    for (const Message* message : messages) {
      pieces_.push_back(started_ ? between_.view() : before_all_.view());
      pieces_.push_back(message->body.value_or(""));
      started_ = true;
    }
    return out_.write(pieces_);
  }

  Status finish() override {
    if (started_) return write_text(punctuation_.after_all);
    // An empty compressed file still needs its one frame.
    Buffer text;
    text.append(punctuation_.before_all);
    text.append(punctuation_.after_all);
    compress(compression_, text);
    return out_.write({{text.view()}});
  }

 private:
  Buffer packed(std::string_view text) const {
    Buffer bytes;
    bytes.append(text);
    if (!text.empty()) compress(compression_, bytes);
    return bytes;
  }

  Status write_text(std::string_view text) { return out_.write({{packed(text).view()}}); }

  ByteSink& out_;
  Punctuation punctuation_;
  Compression compression_;
  Buffer before_all_ = packed(punctuation_.before_all);
  Buffer between_ = packed(punctuation_.between);
  std::vector<std::string_view> pieces_;
  bool started_ = false;
};

class TextEncoder final : public FileEncoder {
 public:
  TextEncoder(std::shared_ptr<const MessageFormat> format, Punctuation punctuation, Compression compression)
      : format_(std::move(format)), punctuation_(punctuation), compression_(compression) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    constexpr size_t sample_rows = 8;
    Buffer& out = parcel.bytes;
    Arena& scratch = config::fresh_scratch();
    size_t written = 0;
    for (const Row& row : rows) {
      const size_t start = out.size();
      if (!punctuation_.between.empty() && written > 0) out.append(punctuation_.between);
      if (Status status = format_->encode(row, out, scratch); status) [[likely]] {
        out.append(punctuation_.after_each);
        // One allocation in place of a dozen doublings; long first rows must not make it huge.
        if (++written == sample_rows)
          out.reserve(std::min(out.size() * rows.size() / (sample_rows - 1), size_t{1} << 20));
      } else {
        out.truncate(start);
        batch.refuse(row, std::move(status.error().message));
      }
      scratch.reset();
    }
    seal(parcel, written, compression_);
  }

  Result<std::unique_ptr<FileWriter>> begin(ByteSink& out, std::unique_ptr<ByteStream>) override {
    return std::make_unique<TextWriter>(out, punctuation_, compression_);
  }

 private:
  std::shared_ptr<const MessageFormat> format_;
  Punctuation punctuation_;
  Compression compression_;
};

}  // namespace

std::unique_ptr<FileEncoder> text_encoder(std::shared_ptr<const MessageFormat> format,
                                          Punctuation punctuation, Compression compression) {
  return std::make_unique<TextEncoder>(std::move(format), punctuation, compression);
}

void seal(Parcel& parcel, size_t rows, Compression compression) {
  if (rows == 0) return;
  compress(compression, parcel.bytes);
  parcel.messages.push_back({.rows = static_cast<uint32_t>(rows), .body = parcel.bytes.view()});
}

}  // namespace weir::formats
