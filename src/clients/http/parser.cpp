#include "clients/http/parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cstring>
#include <optional>
#include <vector>

namespace weir::http {
namespace {

namespace beast = boost::beast::http;
using Text = boost::beast::string_view;
using boost::system::error_code;

constexpr size_t small_read_bytes = size_t{8} << 10;
constexpr size_t large_read_bytes = size_t{128} << 10;

// A message and the memory behind it, which a connection keeps from one message to the next.
struct Storage {
  Incoming message;
  Buffer head;  // the method, the target, then each name and value
  std::vector<size_t> ends;
  std::vector<Field> fields;

  void add_to_head(std::string_view text) {
    head.append(text);
    ends.push_back(head.size());
  }

  void finish_head() {
    const auto part = [&](size_t i) {
      const size_t begin = i == 0 ? 0 : ends[i - 1];
      return head.view().substr(begin, ends[i] - begin);
    };
    message.method = part(0);
    message.target = part(1);
    for (size_t i = 2; i < ends.size(); i += 2) fields.push_back({part(i), part(i + 1)});
    message.fields = fields;
  }

  void clear() {
    head.clear();
    ends.clear();
    fields.clear();
    message.fields = {};
    message.method = {};
    message.body.clear();
    if (message.body.capacity() > 2 * large_read_bytes) message.body = Buffer();
  }
};

// Beast's parser reads a single message.
template <bool IsRequest>
class OneMessage final : public beast::basic_parser<IsRequest> {
 public:
  OneMessage(Storage& storage, size_t max_body_bytes) : storage_(storage) {
    this->header_limit(max_head_bytes);
    this->body_limit(max_body_bytes);
    this->eager(true);
  }

 private:
  void on_request_impl(beast::verb, Text method, Text target, int, error_code&) override {
    storage_.add_to_head(method);
    storage_.add_to_head(target);
  }
  void on_response_impl(int status, Text, int, error_code&) override {
    storage_.message.status = status;
    storage_.ends.assign(2, 0);
  }
  void on_field_impl(beast::field, Text name, Text value, error_code&) override {
    storage_.add_to_head(name);
    storage_.add_to_head(value);
  }
  void on_header_impl(error_code&) override { storage_.finish_head(); }
  size_t on_body_impl(Text bytes, error_code&) override {
    storage_.message.body.append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_trailer_field_impl(beast::field, Text, Text, error_code&) override {}
  void on_body_init_impl(const boost::optional<uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Storage& storage_;
};

template <bool IsRequest>
class BeastParser final : public Parser {
 public:
  explicit BeastParser(size_t max_body_bytes) : max_body_bytes_(max_body_bytes) { next(); }

  std::span<char> space() override {
    if (parsed_ > 0) {
      std::memmove(input_.data(), input_.data() + parsed_, input_.size() - parsed_);
      input_.truncate(input_.size() - std::exchange(parsed_, 0));
    }
    const bool large = storage_.message.body.size() >= small_read_bytes / 2;
    char* start = input_.reserve(large ? large_read_bytes : small_read_bytes);
    return {start, input_.capacity() - input_.size()};
  }

  Progress advance(size_t bytes) override {
    input_.commit(input_.data() + input_.size() + bytes);
    error_ = {};
    while (!error_ && parsed_ < input_.size() && !parser_->is_done()) {
      parsed_ += parser_->put(boost::asio::const_buffer(input_.data(), input_.size()) + parsed_, error_);
    }
    if (error_ == beast::error::need_more) {
      // Beast would wait without limit for the end of a chunk's first line.
      error_ = input_.size() - parsed_ > max_head_bytes ? beast::error::header_limit : error_code();
    }
    return progress();
  }

  Progress end() override {
    if (parser_->got_some()) parser_->put_eof(error_);
    return progress();
  }

  void next() override {
    storage_.clear();
    parser_.emplace(storage_, max_body_bytes_);
  }

  bool has_more() const override { return parsed_ < input_.size(); }
  Incoming& message() override { return storage_.message; }
  std::string problem() const override { return error_.message(); }

 private:
  Progress progress() {
    if (error_ == beast::error::header_limit) return Progress::head_too_large;
    if (error_ == beast::error::body_limit) {
      if (storage_.fields.empty()) storage_.finish_head();  // Beast refuses a stated length before it
      return Progress::body_too_large;
    }
    if (error_) return Progress::malformed;
    if (!parser_->is_header_done()) return parser_->got_some() ? Progress::in_head : Progress::nothing;
    storage_.message.keep_alive = parser_->keep_alive();
    return parser_->is_done() ? Progress::done : Progress::in_body;
  }

  size_t max_body_bytes_;
  Buffer input_;
  size_t parsed_ = 0;
  Storage storage_;
  std::optional<OneMessage<IsRequest>> parser_;
  error_code error_;
};

}  // namespace

std::unique_ptr<Parser> Parser::for_requests(size_t max_body_bytes) {
  return std::make_unique<BeastParser<true>>(max_body_bytes);
}

std::unique_ptr<Parser> Parser::for_responses(size_t max_body_bytes) {
  return std::make_unique<BeastParser<false>>(max_body_bytes);
}

std::string_view status_text(int status) {
  const beast::status known = beast::int_to_status(status);
  return known == beast::status::unknown ? "" : std::string_view(beast::obsolete_reason(known));
}

}  // namespace weir::http
