#include "formats/delimited/header.hpp"

#include <algorithm>
#include <map>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/byte_scan.hpp"
#include "formats/delimited/splitter.hpp"
#include "formats/lines.hpp"

namespace weir::formats {
namespace {

constexpr size_t most_sampled_rows = 100;
constexpr size_t most_title_rows = 20;
constexpr size_t most_sampled_bytes = size_t{4} << 20;

struct SampledRow {
  std::vector<std::string> cells;
  std::string_view bytes;
  std::string_view problem;
  size_t filled = 0;
  size_t end = 0;  // of its line
  int64_t line = 0;
  bool after_empty_row = false;

  bool holds_names() const { return filled > 1 && std::ranges::none_of(cells, looks_numeric); }
};

// The first rows that are not empty, as one delimiter would have them.
struct Sample {
  Dialect dialect;
  std::vector<SampledRow> rows;
  size_t width = 1;     // the commonest number of cells above one
  size_t agreeing = 0;  // the rows that have it

  Sample(std::string_view text, const Dialect& guess, int64_t line) : dialect(guess) {
    Arena arena;
    std::vector<uint32_t> bounds;
    std::map<size_t, size_t> widths;
    bool after_empty_row = false;
    for (Splitter splitter(text, dialect); !splitter.done() && rows.size() < most_sampled_rows;
         bounds.clear()) {
      const Splitter::Line found = splitter.next(bounds);
      SampledRow row{{}, found.bytes, found.problem, 0, splitter.offset(), line, after_empty_row};
      line += found.line_ends;
      for (size_t i = 0; i < found.cells; ++i) {
        row.cells.emplace_back(dialect.read_cell(trim(cell_at(text, &bounds[i])), arena).raw());
        row.filled += row.cells.back().empty() ? 0 : 1;
      }
      after_empty_row = row.filled == 0 && !found.bytes.contains('"');
      if (after_empty_row) continue;
      if (found.cells > 1 && found.problem.empty()) ++widths[found.cells];
      rows.push_back(std::move(row));
    }
    for (const auto& [cells, count] : widths) {
      if (count >= agreeing) std::tie(width, agreeing) = std::pair(cells, count);
    }
  }
};

Sample best_sample(std::string_view text, const DelimitedOptions& options, int64_t line) {
  Sample best(text, options.dialect, line);
  if (options.delimiter_is_given) return best;
  // A delimiter that the first row has wins over one that only cells hold.
  const auto score = [](const Sample& sample) {
    return std::pair(!sample.rows.empty() && sample.rows[0].cells.size() == sample.width &&
                         sample.width > 1 && 2 * sample.agreeing >= sample.rows.size(),
                     sample.agreeing);
  };
  Dialect other = options.dialect;
  for (const char delimiter : usual_delimiters) {
    other.delimiter = delimiter;
    Sample sample(text, other, line);
    if (2 * sample.agreeing >= sample.rows.size() && score(sample) > score(best)) best = std::move(sample);
  }
  return best;
}

// A title has one cell filled, or is narrower than the table and parted from it by an empty row.
size_t count_title_rows(const Sample& sample) {
  const std::span rows = std::span(sample.rows).first(std::min(sample.rows.size(), most_title_rows));
  const auto is_single = [](const SampledRow& row) {
    return (row.filled == 1 && !row.cells[0].empty()) || row.bytes.starts_with("# ");
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].bytes.starts_with("# ") && rows[i].cells.size() != sample.width) continue;
    if (rows[i].filled < sample.width) continue;
    if (i > 0 && rows[i].after_empty_row && rows[i].holds_names() && rows[0].filled < rows[i].filled &&
        (rows[0].cells.size() < sample.width || 2 * rows[0].filled <= sample.width)) {
      return i;
    }
    break;
  }
  size_t count = 0;
  while (count < rows.size() && is_single(rows[count]) && rows[count].filled != sample.width) ++count;
  return count == rows.size() ? 0 : count;
}

// A row that names only some columns, above one that names them all, above data.
bool is_group_heading(std::span<const SampledRow> rows) {
  return rows.size() > 2 && rows[0].filled < rows[1].filled && rows[0].cells.size() == rows[1].cells.size() &&
         !rows[0].cells[0].empty() && rows[1].holds_names() &&
         std::ranges::none_of(rows.subspan(2), &SampledRow::holds_names);
}

Result<size_t> find_header_row(const Sample& sample, const DelimitedOptions& options) {
  if (options.skip_lines || sample.width == 1) return 0;
  const size_t titles = count_title_rows(sample);
  const SampledRow& first = sample.rows[0];
  const SampledRow& header = sample.rows[titles];
  if (is_group_heading(std::span(sample.rows).subspan(titles))) {
    return fatal(
        "lines {0} and {1} both look like the header; set `skip_lines: {2}` for line {1}, or {3} for line "
        "{0}",
        header.line, sample.rows[titles + 1].line, sample.rows[titles + 1].line - 1, header.line - 1);
  }
  if (titles == 0) return 0;
  // One column whose cells hold a delimiter looks much the same, but has a name where a title has words.
  const bool set_apart = first.cells.size() > 1 || header.after_empty_row || first.bytes.starts_with('#');
  const bool worded = first.bytes.contains(' ') || sample.dialect.delimiter == options.dialect.delimiter;
  if (header.holds_names() && (set_apart || (worded && sample.agreeing + titles == sample.rows.size())))
    return titles;
  if (first.cells.size() >= sample.width || 2 * sample.agreeing < sample.rows.size()) return 0;
  return fatal(
      "line {} has {} but line {} has {}, split at \"{}\"; if the header is on line {}, set `skip_lines: "
      "{}`, and otherwise `skip_lines: 0` and `delimiter`",
      first.line, counted(first.cells.size(), "field"), header.line, header.cells.size(),
      printable({&sample.dialect.delimiter, 1}), header.line, header.line - 1);
}

// Spreadsheets pad rows with cells that have neither a name nor a value.
size_t used_width(std::span<const SampledRow> rows) {
  size_t width = rows[0].cells.size();
  const auto is_unused = [&](const SampledRow& row) {
    return row.cells.size() < width || row.cells[width - 1].empty();
  };
  while (width > 1 && std::ranges::all_of(rows, is_unused)) --width;
  return width;
}

bool has_space_after_each_delimiter(std::string_view header, char delimiter) {
  const std::vector<std::string_view> cells = split(header, delimiter);
  return cells.size() > 1 && std::ranges::all_of(std::span(cells).subspan(1),
                                                 [](std::string_view cell) { return cell.starts_with(' '); });
}

// A pipe's rows must not wait for more of them than it takes to tell a title from a header.
bool is_enough(std::string_view text, const DelimitedOptions& options) {
  const size_t whole = RowCutter(options.dialect)(text, 0);
  const size_t lines = count_byte(text.substr(0, whole), '\n');
  const size_t skipped = options.skip_lines.value_or(0);
  if (lines > skipped + most_title_rows || text.size() > most_sampled_bytes) return true;
  if (lines <= skipped || options.skip_lines) return lines > skipped + 1;
  const Sample sample = best_sample(text.substr(0, whole), options, 1);
  return sample.agreeing > 1;
}

// Skips what the user said to, and Excel's `sep=;` line.
void skip_preamble(ChunkReader& chunks, std::string_view text, DelimitedOptions& options) {
  std::string_view rest = text;
  for (size_t i = 0; i < options.skip_lines.value_or(0) && !rest.empty(); ++i) take_line(rest);
  std::string_view after = rest;
  std::string_view line = take_line(after);
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"') && after.contains(line[5]))
    line = line.substr(1, 5);
  if (line.size() == 5 && equals_ignoring_case(line.substr(0, 4), "sep=")) {
    if (!options.delimiter_is_given) options.dialect.delimiter = line[4];
    options.delimiter_is_given = true;
    rest = after;
  }
  chunks.skip(text.size() - rest.size());
}

// Whole lines from the first that is not skipped. They are empty only if the input has no row so far.
Result<std::string_view> peek_first_rows(ChunkReader& chunks, DelimitedOptions& options) {
  while (true) {
    std::string_view text =
        WEIR_TRY(chunks.peek([&](std::string_view start) { return is_enough(start, options); }));
    if (chunks.may_grow() && count_byte(text, '\n') < options.skip_lines.value_or(0) + 2) return "";
    skip_preamble(chunks, text, options);
    text = WEIR_TRY(chunks.peek([](std::string_view) { return true; }));
    if (chunks.ended() || (text.size() > most_sampled_bytes / 2 && !text.contains('\n'))) return text;
    text = text.substr(0, text.rfind('\n') + 1);
    if (chunks.may_grow() || !Sample(text, options.dialect, 1).rows.empty()) return text;
    chunks.skip(text.size());
    if (options.skip_lines) options.skip_lines = 0;
  }
}

Failure too_long(int64_t line) {
  return fatal("the header on line {} is longer than the limit of {} MiB", line, most_sampled_bytes >> 20);
}

}  // namespace

Result<std::shared_ptr<const DelimitedLayout>> read_header(ChunkReader& chunks,
                                                           const DelimitedOptions& given) {
  DelimitedOptions options = given;
  const std::string_view text = WEIR_TRY(peek_first_rows(chunks, options));
  if (options.header && text.size() > most_sampled_bytes && !text.contains('\n'))
    return too_long(chunks.place().line);
  Sample sample = best_sample(text, options, chunks.place().line);
  if (sample.rows.empty()) return nullptr;
  const size_t first = options.header ? WEIR_TRY(find_header_row(sample, options)) : 0;
  const SampledRow& row = sample.rows[first];
  auto layout = std::make_shared<DelimitedLayout>(sample.dialect);
  if (options.header) {
    if (!row.problem.empty()) return fatal("the header on line {}: {}", row.line, row.problem);
    if (!is_utf8(row.bytes) || row.bytes.contains('\0'))
      return fatal("the header on line {} is not UTF-8 text; set `encoding`, such as windows-1252", row.line);
    if (row.bytes.contains('\r') && !text.substr(0, row.end - 1).contains('\n') && row.end + 1 >= text.size())
      return fatal("its lines end with a carriage return alone; save it with LF or CRLF line ends");
    if (!chunks.ended() && row.end > text.rfind('\n') + 1) return too_long(row.line);
    if (first > 0)
      log::info("{}: taking line {} as the header, and what is above it as a title", chunks.name(), row.line);
    layout->dialect.space_after_delimiter =
        has_space_after_each_delimiter(row.bytes, sample.dialect.delimiter);
  }

  for (const std::string& name : options.columns) layout->columns.add_distinct(name);
  if (options.columns.empty()) {
    const size_t width =
        options.header ? used_width(std::span(sample.rows).subspan(first)) : row.cells.size();
    for (size_t i = 0; i < width; ++i) layout->columns.add_distinct(options.header ? row.cells[i] : "");
  }
  if (options.header) chunks.skip(row.end);
  return layout;
}

}  // namespace weir::formats
