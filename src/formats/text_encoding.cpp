#include "formats/text_encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <vector>

#include "base/handle.hpp"

namespace weir::formats {
namespace {

using Converter = Handle<void, iconv_close>;

Converter open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return Converter(std::bit_cast<intptr_t>(converter) == -1 ? nullptr : converter);
}

class Utf8Stream final : public ByteStream {
 public:
  Utf8Stream(std::string encoding, std::unique_ptr<ByteStream> stream)
      : encoding_(std::move(encoding)), stream_(std::move(stream)), converter_(open_converter(encoding_)) {}

  Result<size_t> read(std::span<char> into) override {
    char* to = into.data();
    size_t room = into.size();
    while (true) {
      const bool failed = iconv(converter_.get(), &next_, &left_, &to, &room) == SIZE_MAX;
      if (room < into.size()) return into.size() - room;
      if (failed && errno == EILSEQ) return invalid();
      std::copy_n(next_, left_, block_.data());
      next_ = block_.data();
      const size_t count = WEIR_TRY(stream_->read(std::span(block_).subspan(left_)));
      if (count == 0) return left_ == 0 ? Result<size_t>(0) : invalid();
      left_ += count;
      read_bytes_ += count;
    }
  }

 private:
  Failure invalid() const {
    return fatal("byte {} is not valid {}; check `encoding`", read_bytes_ - left_ + 1, encoding_);
  }

  std::string encoding_;
  std::unique_ptr<ByteStream> stream_;
  Converter converter_;
  std::vector<char> block_ = std::vector<char>(size_t{128} << 10);
  char* next_ = block_.data();
  size_t left_ = 0;
  uint64_t read_bytes_ = 0;
};

}  // namespace

bool is_known_encoding(const std::string& encoding) { return open_converter(encoding) != nullptr; }

std::unique_ptr<ByteStream> to_utf8(const std::string& encoding, std::unique_ptr<ByteStream> stream) {
  return std::make_unique<Utf8Stream>(encoding, std::move(stream));
}

}  // namespace weir::formats
