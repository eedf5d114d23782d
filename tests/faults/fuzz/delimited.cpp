// The input is a byte of options, and a CSV file.

#include "base/log.hpp"
#include "files.hpp"
#include "formats/delimited/reader.hpp"

using namespace weir;
using namespace weir::formats;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const auto bit = [&](int number) { return ((data[0] >> number) & 1) != 0; };
  DelimitedOptions options{.dialect = {.quotes = !bit(0)}, .delimiter_is_given = bit(1), .header = !bit(2)};
  if (bit(3)) options.skip_lines = 1;
  if (bit(4)) options.columns = {"a", "b"};
  log::set_level(log::Level::error);
  const std::string_view text = fuzz::as_text(data + 1, size - 1);
  const auto open = [&](Input input) { return read_delimited(std::move(input), options); };
  // What is guessed, is guessed from the rows that have come so far.
  if (options.delimiter_is_given && !options.header && !options.columns.empty()) {
    fuzz::read_whole_and_in_pieces(text, open);
  } else {
    fuzz::read_all(open(fuzz::input_of(text, bit(5) ? 5 : size)));
  }
  return 0;
}
