#include "formats/delimited/refused_row.hpp"

#include "formats/column_type.hpp"
#include "record/edit.hpp"

namespace weir::formats {

const Origin* origin_with_layout(const Origin& origin, const DelimitedLayout& layout, Arena& arena) {
  ArrayBuilder columns(arena, layout.columns.size());
  for (size_t i = 0; i < layout.columns.size(); ++i) columns.add(layout.columns.key(i));
  std::string delimiter(1, layout.dialect.delimiter);
  if (layout.dialect.space_after_delimiter) delimiter += ' ';

  TypeNotes notes = TypeNotes::of(origin);
  const Value details = notes.details.present() ? notes.details : Value::object({});
  notes.details = with_member(with_member(details, Value::string("columns"), columns.finish(), arena),
                              Value::string("delimiter"), Value::string(arena.copy(delimiter)), arena);
  return arena.make(Origin{origin.name, origin.position_name, notes.store(arena)});
}

Result<std::shared_ptr<const DelimitedLayout>> layout_of_refused(const Origin& origin,
                                                                 const DelimitedOptions& options,
                                                                 Arena& arena) {
  const auto noted = [&](std::string_view name) {
    return origin.details.present() ? origin.details.get(name, arena) : Value();
  };
  auto layout = std::make_shared<DelimitedLayout>(options.dialect);
  if (const Value delimiter = noted("delimiter"); delimiter.is(Kind::string) && !delimiter.raw().empty()) {
    const std::string_view text = delimiter.text(arena);
    if (!options.delimiter_is_given) layout->dialect.delimiter = text.front();
    layout->dialect.space_after_delimiter = text.substr(1) == " ";
  }
  for (const std::string& name : options.columns) layout->columns.add_distinct(name);
  if (const Value columns = noted("columns"); options.columns.empty() && columns.is(Kind::array)) {
    for (const Value name : columns.elements(arena))
      layout->columns.add_distinct(name.is(Kind::string) ? name.text(arena) : "");
  }
  if (layout->columns.size() == 0)
    return bad_record("its letter does not name the row's columns; list them in the source's `columns`");
  return layout;
}

}  // namespace weir::formats
