#include "formats/json_file.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/json_documents.hpp"
#include "formats/json_nesting.hpp"
#include "formats/lines.hpp"
#include "record/json_reader.hpp"
#include "record/limits.hpp"

namespace weir::formats {
namespace {

// An array that ends within this much, and has more after it, is only the first of several documents.
constexpr size_t look_ahead_bytes = size_t{1} << 20;

struct Elements {
  const Origin* origin;
  int64_t first_number;
  std::span<const uint32_t> ends;  // where the commas were
};

void decode(Batch& batch, const Elements& elements) {
  JsonReader reader(batch.input(), batch.arena());
  batch.rows.reserve(elements.ends.size());
  int64_t number = elements.first_number;
  size_t start = 0;
  for (const uint32_t end : elements.ends) {
    const std::string_view bytes = trim(batch.input().view().substr(start, end - start));
    start = end + 1;
    Result<Value> body = bytes.empty() ? bad_record("invalid JSON: a comma too many") : reader.read(bytes);
    const Row row =
        batch.make_row(body.value_or(Value::bytes(bytes).stable()), bytes, elements.origin, number++);
    if (body) {
      batch.rows.push_back(row);
    } else {
      batch.refuse(row, std::move(body.error().message));
    }
  }
}

class ArrayReader final : public RecordReader {
 public:
  /// `chunks` stands after the opening bracket.
  explicit ArrayReader(ChunkReader chunks) : chunks_(std::move(chunks)) {
    unread_.append("[");
    nesting_.scan(unread_.view(), [](size_t) {});
    unread_.clear();
  }

  Result<bool> next(Batch& batch) override {
    if (closed_ && ends_.empty()) return finish();
    Buffer& text = batch.input();
    std::swap(text, unread_);
    const Origin* origin = batch.add_origin({chunks_.name(), "element"});
    while (ends_.empty() && text.size() <= max_record_bytes) WEIR_TRY(read_more(text));
    if (ends_.empty()) return skip_oversized(batch, origin);

    unread_.append(text.view().substr(ends_.back() + 1));
    text.truncate(ends_.back() + 1);
    for (const uint32_t end : ends_) text.data()[end] = '\n';
    text.terminate();
    if (closed_ && number_ == 1 && is_blank(text.view()) && ends_.size() == 1) ends_.clear();
    const Elements elements{origin, number_, batch.arena().copy<uint32_t>(ends_)};
    batch.decode = [elements](Batch& own) { decode(own, elements); };
    number_ += std::ssize(ends_);
    ends_.clear();
    return true;
  }

 private:
  Status read_more(Buffer& text) {
    const size_t from = text.size();
    if (!WEIR_TRY(chunks_.fill(text)))
      return fatal("it ends within element {} of its array; was the file fully written?", number_);
    bool mismatched = false;
    nesting_.scan(text.view().substr(from), [&](size_t at) {
      if (closed_) return;
      ends_.push_back(from + at);
      closed_ = text.data()[from + at] != ',';
      mismatched = text.data()[from + at] == '}';
    });
    if (mismatched) return fatal("element {} has a }} too many", number_ + std::ssize(ends_) - 1);
    return {};
  }

  Result<bool> skip_oversized(Batch& batch, const Origin* origin) {
    Buffer text = std::exchange(batch.input(), Buffer());
    refuse_oversized(batch, trim(text.view()), origin, number_);
    while (ends_.empty()) {
      text.clear();
      WEIR_TRY(read_more(text));
    }
    ++number_;
    const uint32_t skipped = ends_.front() + 1;
    unread_.append(text.view().substr(skipped));
    ends_.erase(ends_.begin());
    for (uint32_t& end : ends_) end -= skipped;
    return true;
  }

  Result<bool> finish() {
    do {
      if (!is_blank(unread_.view())) {
        return fatal("more follows the end of its array, at element {}; if each line is a record, {}",
                     number_ - 1, "set `format: jsonl`");
      }
      unread_.clear();
    } while (WEIR_TRY(chunks_.fill(unread_)));
    return false;
  }

  ChunkReader chunks_;
  JsonNesting nesting_;
  Buffer unread_;               // scanned already
  std::vector<uint32_t> ends_;  // of the elements in it
  int64_t number_ = 1;
  bool closed_ = false;
};

bool is_one_array(std::string_view text) {
  size_t end = text.size();
  JsonNesting().scan(text, [&](size_t at) {
    if (text[at] != ',') end = std::min(end, at + 1);
  });
  if (!is_blank(text.substr(end))) return false;
  // It may be JSON lines whose first line is broken.
  const size_t line_end = text.find('\n');
  return end < text.size() || text.ends_with(']') || line_end >= text.size() - 1 ||
         !starts_document(text, line_end);
}

}  // namespace

Result<std::unique_ptr<RecordReader>> read_json_file(Input input) {
  ChunkReader chunks(std::move(input));
  const std::string_view text = WEIR_TRY(chunks.peek([](std::string_view start) {
    return start.size() >= look_ahead_bytes ||
           (start.size() > 2 && !is_blank(start) && trim(start)[0] != '[');
  }));
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || text[first] != '[' || !is_one_array(text.substr(first)))
    return read_json_documents(std::move(chunks));
  chunks.skip(first + 1);
  return std::make_unique<ArrayReader>(std::move(chunks));
}

}  // namespace weir::formats
