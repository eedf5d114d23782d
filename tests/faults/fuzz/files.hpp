#pragma once

#include <vector>

#include "checks.hpp"
#include "formats/record_reader.hpp"

namespace weir::fuzz {

/// Gives its text in reads of at most `piece` bytes, as a pipe might.
class Pieces final : public formats::ByteStream {
 public:
  Pieces(std::string_view text, size_t piece) : text_(text), piece_(piece) {}

  Result<size_t> read(std::span<char> into) override {
    const size_t count = text_.copy(into.data(), std::min(into.size(), piece_));
    text_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view text_;
  size_t piece_;
};

/// The records' JSON, or nothing if the file as a whole is refused.
inline std::optional<std::vector<std::string>> read_all(
    Result<std::unique_ptr<formats::RecordReader>> reader) {
  if (!reader) return std::nullopt;
  std::vector<std::string> records;
  for (;;) {
    Batch batch;
    const Result<bool> more = (*reader)->next(batch);
    if (!more) return std::nullopt;
    if (!*more) return records;
    if (batch.decode) std::exchange(batch.decode, nullptr)(batch);
    for (const Row& row : batch.rows) records.push_back(written(row.body));
  }
}

inline formats::Input input_of(std::string_view text, size_t piece = SIZE_MAX) {
  return {std::make_unique<Pieces>(text, piece), "input"};
}

/// The records of a file that can be read must not depend on where reads end.
template <class Open>
void read_whole_and_in_pieces(std::string_view text, Open open) {
  const size_t piece = 1 + (text.size() % 7) + (text.size() / 8);
  const auto whole = read_all(open(input_of(text)));
  const auto in_pieces = read_all(open(input_of(text, piece)));
  WEIR_ASSERT(!whole || whole == in_pieces);
}

}  // namespace weir::fuzz
