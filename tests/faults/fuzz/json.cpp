// The input is a file of JSON, which is read in each of the ways that weir has.

#include "files.hpp"
#include "formats/json_documents.hpp"
#include "formats/json_file.hpp"
#include "formats/lines.hpp"

using namespace weir;
using namespace weir::formats;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = fuzz::as_text(data, size);
  Arena arena;
  if (const Result<Value> value = parse_json(text, arena))
    WEIR_ASSERT(to_json(*parse_json(fuzz::written(*value), arena)) == to_json(*value));
  fuzz::read_whole_and_in_pieces(
      text, [](Input input) { return read_lines(std::move(input), json_messages(), BlankLines::skip); });
  fuzz::read_all(read_json_documents(ChunkReader(fuzz::input_of(text, 1 + (size / 3)))));
  fuzz::read_all(read_json_file(fuzz::input_of(text, 1 + (size / 3))));
  return 0;
}
