#include "formats/delimited/row_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

void write_value(Value value, const Dialect& dialect, Buffer& out, Arena& scratch) {
  if (value.is(Kind::string)) {
    dialect.write_cell(value.text(scratch), out);
  } else if (value.kind() > Kind::null) {
    const size_t start = out.size();
    write_json(value, out, scratch);
    if (value.kind() < Kind::string && usual_delimiters.contains(dialect.delimiter)) return;
    const std::string_view json = scratch.copy(out.view().substr(start));
    out.truncate(start);
    dialect.write_cell(json, out);
  }
}

// A row of nothing but delimiters would be skipped as empty, so its first cell gets quotes.
void end_row(size_t start, size_t cells, char delimiter, Buffer& out) {
  const bool empty = out.size() - start == cells;
  out.truncate(empty ? start : out.size() - 1);
  if (!empty) return;
  out.append("\"\"");
  for (size_t i = 1; i < cells; ++i) out.push_back(delimiter);
}

}  // namespace

Status write_delimited_row(Value body, const DelimitedLayout& layout, Buffer& out, Arena& scratch) {
  if (!body.is(Kind::object)) {
    return bad_record("only an object can be a row, and this is {}",
                      body.present() ? kind_name(body.kind()) : "a tombstone");
  }
  const std::span cells(scratch.allocate<Value>(layout.columns.size()), layout.columns.size());
  std::ranges::fill(cells, Value());
  size_t expected = 0;
  for (const Member& member : body.members(scratch)) {
    const size_t column = layout.columns.find(member.name(), expected);
    if (column == ColumnNames::missing) {
      return bad_record("the field \"{}\" is not in the header; list every field in `columns`",
                        printable(abbreviate(member.name(), 100)));
    }
    cells[column] = member.value;
    expected = column + 1;
  }
  if (cells.empty()) return bad_record("an object without fields cannot be a row");
  const size_t start = out.size();
  for (const Value cell : cells) {
    write_value(cell, layout.dialect, out, scratch);
    out.push_back(layout.dialect.delimiter);
  }
  end_row(start, cells.size(), layout.dialect.delimiter, out);
  return {};
}

void write_delimited_header(const DelimitedLayout& layout, Buffer& out) {
  const size_t start = out.size();
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    layout.dialect.write_cell(layout.columns.name(i), out);
    out.push_back(layout.dialect.delimiter);
  }
  end_row(start, layout.columns.size(), layout.dialect.delimiter, out);
}

}  // namespace weir::formats
