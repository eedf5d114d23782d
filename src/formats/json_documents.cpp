#include "formats/json_documents.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/json_nesting.hpp"
#include "formats/lines.hpp"
#include "record/json_reader.hpp"
#include "record/limits.hpp"
#include "record/source.hpp"

namespace weir::formats {
namespace {

constexpr size_t none = std::string_view::npos;

bool continues_value(char c) { return c == ',' || c == ']' || c == '}' || c == ':'; }

// The end of the string that opens at `at`, or `none` if its line ends first.
size_t string_end(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return none;
}

// The length of the value that `text` starts with, judged by its quotes and brackets alone, or `none`.
size_t value_length(std::string_view text) {
  if (!std::string_view("\"[{").contains(text[0]))
    return std::min(text.size(), text.find_first_of(" \t\r\n\"[{"));
  size_t depth = 0;
  for (size_t at = 0; at < text.size() && depth <= max_nesting;) {
    const char c = text[at];
    at = c == '"' ? string_end(text, at) : at + 1;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (depth == 0) return at;
  }
  return none;
}

// The first line of `text`, and the lines that pretty-printing would have put inside it.
std::string_view first_paragraph(std::string_view text) {
  const size_t margin = text.find_first_not_of(" \t");
  std::string_view rest = text;
  take_line(rest);
  while (!rest.empty()) {
    const size_t indent = rest.find_first_not_of(" \t");
    if (indent != none && indent <= margin && !continues_value(rest[indent]) && !is_json_space(rest[indent]))
      break;
    take_line(rest);
  }
  return text.substr(0, text.size() - rest.size());
}

class Decoder {
 public:
  Decoder(Batch& batch, const ChunkReader::Chunk& chunk)
      : batch_(batch), origin_(chunk.origin), line_(chunk.first_line), line_ends_(chunk.line_end_places) {}

  void run() {
    JsonReader reader(batch_.input(), batch_.arena());
    const std::string_view text = batch_.input().view();
    const int64_t first_line = line_;
    for (size_t lines = 0, start = 0; start < text.size();) {
      size_t end = 0;
      do {
        end = lines < line_ends_.size() ? line_ends_[lines] : text.size();
        ++lines;
      } while (end + 1 < text.size() && !starts_document(text.substr(start), end - start));
      const std::string_view piece = text.substr(start, end - start);
      start = end + 1;
      // The way for nearly every record; `take_apart` copies what it parses.
      if (piece.empty() || is_json_space(piece[0]) || !add(reader, piece)) [[unlikely]]
        take_apart(piece);
      line_ = first_line + static_cast<int64_t>(lines);
    }
  }

 private:
  bool add(JsonReader& reader, std::string_view piece) {
    while (is_json_space(piece.back())) piece.remove_suffix(1);
    const Result<Value> body = reader.read(piece);
    if (body) batch_.rows.emplace_back() = batch_.make_row(*body, piece, origin_, line_);
    return body.has_value();
  }

  void take_apart(std::string_view piece) {
    while (!piece.empty()) {
      size_t length = add_up_to_line_end(piece);
      if (length == none) {
        length = first_paragraph(piece).size();
        refuse(trim(piece.substr(0, length)));
      }
      line_ += std::ranges::count(piece.substr(0, length), '\n');
      piece.remove_prefix(length);
    }
  }

  // Adds all the values up to the first line end between two of them, or none. Returns the length taken.
  size_t add_up_to_line_end(std::string_view text) {
    std::vector<std::pair<Value, std::string_view>> values;
    size_t at = text.find_first_not_of(" \t\r");
    while (at != none && text[at] != '\n') {
      const size_t length = value_length(text.substr(at));
      if (length == none) return none;
      const Result<Value> body = parse_json(text.substr(at, length), batch_.arena());
      if (!body) return none;
      values.emplace_back(*body, text.substr(at, length));
      at = text.find_first_not_of(" \t\r", at + length);
    }
    int64_t line = line_;
    for (const auto& [body, bytes] : values) {
      batch_.rows.push_back(batch_.make_row(body, bytes, origin_, line));
      line += std::ranges::count(bytes, '\n');
    }
    return at == none ? text.size() : at + 1;
  }

  void refuse(std::string_view bytes) {
    Result<Value> body = parse_json(bytes, batch_.arena());
    batch_.refuse(batch_.make_row(Value::bytes(bytes).stable(), bytes, origin_, line_),
                  body ? "invalid JSON" : std::move(body.error().message));
  }

  Batch& batch_;
  const Origin* origin_;
  int64_t line_;
  std::span<const uint32_t> line_ends_;
};

class DocumentReader final : public RecordReader {
 public:
  explicit DocumentReader(ChunkReader chunks) : chunks_(std::move(chunks)) { chunks_.resume(); }

  Result<bool> next(Batch& batch) override {
    const auto cutter = [this](std::string_view text, size_t seen) { return cut(text, seen); };
    const auto chunk = WEIR_TRY(chunks_.next(batch, cutter, ChunkReader::LineEnds::found));
    if (!chunk || batch.decode) return chunk.has_value();
    batch.decode = [chunk = *chunk](Batch& own) {
      own.rows.reserve(chunk.line_ends + 1);
      Decoder(own, chunk).run();
    };
    return true;
  }

  Place place() const override { return chunks_.place(); }

 private:
  size_t cut(std::string_view text, size_t seen) {
    size_t whole = 0;
    for (size_t at = text.size() - 1; at > 0 && at >= seen && whole == 0; --at) {
      if (text[at - 1] == '\n' && starts_document(text, at - 1)) whole = at;
    }
    const bool ends_line = text.ends_with('\n');
    if (whole > 0 && !ends_line) return whole;

    // Only brackets can tell whether the last line is complete, or cut values that no line end parts.
    const size_t from = std::max(whole, seen);
    if (whole > 0 || seen == 0) {
      nesting_.restart();
      last_closed_ = 0;
    }
    nesting_.scan(text.substr(from), [&](size_t at) {
      if (text[from + at] != ',') last_closed_ = from + at + 1;
    });
    if (ends_line && nesting_.at_top_level()) return text.size();
    if (whole > 0 || text.size() < Source::batch_bytes) return whole;
    return last_closed_;
  }

  ChunkReader chunks_;
  JsonNesting nesting_;
  size_t last_closed_ = 0;
};

}  // namespace

bool starts_document(std::string_view text, size_t line_end) {
  const char next = text[line_end + 1];
  if (is_json_space(next) || continues_value(next)) return false;
  while (line_end > 0 && is_json_space(text[line_end])) --line_end;
  const char last = text[line_end];
  return last != ',' && last != '[' && last != '{' && last != ':';
}

std::unique_ptr<RecordReader> read_json_documents(ChunkReader chunks) {
  return std::make_unique<DocumentReader>(std::move(chunks));
}

}  // namespace weir::formats
