#include <array>
#include <cstdio>

#include "base/secret.hpp"
#include "jq/builtins/builtin.hpp"
#include "record/edit.hpp"

namespace weir::jq {
namespace {

void show(Run& run, std::string_view text) {
  constexpr size_t cost = 1000;
  run.step(cost + text.size());
  const std::string shown = redact(text);
  std::fwrite(shown.data(), 1, shown.size(), stderr);
}

Value debug(Run& run, Value input) {
  show(run, fmt::format("[\"DEBUG:\",{}]\n", run.text(to_json_text(run, input))));
  return input;
}

Value to_standard_error(Run& run, Value input) {
  show(run, run.text(to_string(run, input)));
  return input;
}

Value halt_with_error(Run& run, Value input) { throw Halt{std::string(run.text(to_string(run, input)))}; }

Value list_builtins(Run& run, Value) {
  ArrayBuilder names(run.arena);
  for (const Family& family : builtin_families()) {
    for (const Builtin& builtin : family.builtins) {
      if (std::holds_alternative<LeftOut>(builtin.implementation) || builtin.name().starts_with('@'))
        continue;
      names.add(run.string(fmt::format("{}/{}", builtin.name(), builtin.arity())));
    }
  }
  return names.finish();
}

constexpr std::string_view one_record =
    "An expression sees one record at a time; a window step gathers several, and a lookup step reads others.";
constexpr std::string_view origin = "A record's origin and position are in $meta.";
constexpr std::string_view no_files =
    "Modules are found when a program is compiled, and a running one cannot see files.";

constexpr auto builtins = std::to_array<Builtin>({
    {"debug", "Prints the input to standard error, and passes it on.", debug},
    {"debug(message)", "Prints the message to standard error, and passes the input on.",
     "(message | debug | empty), ."},
    {"stderr", "Prints the input to standard error, raw and with no line end, and passes it on.",
     to_standard_error},
    {"halt", "Ends the work on this record.", [](Run&, Value) -> Value { throw Halt{}; }},
    {"halt_error", "Rejects this record with the input as the reason; `try` does not catch it.",
     halt_with_error},
    {"halt_error($status)", "The same; the status is ignored.", "halt_error"},
    {"env", "The environment; only in `weir map`.", "$ENV"},
    {"builtins", "The name and number of arguments of each builtin.", list_builtins},
    {"have_literal_numbers", "True: numbers that pass through keep their digits.", "true"},
    {"have_decnum", "True: such numbers are also compared by their digits.", "true"},
    {"input", one_record, LeftOut{}},
    {"inputs", one_record, LeftOut{}},
    {"input_filename", origin, LeftOut{}},
    {"input_line_number", origin, LeftOut{}},
    {"modulemeta", no_files, LeftOut{}},
    {"get_search_list", no_files, LeftOut{}},
    {"get_jq_origin", no_files, LeftOut{}},
    {"get_prog_origin", no_files, LeftOut{}},
});

}  // namespace

Family process_builtins() { return {"Debugging and the process", builtins}; }

}  // namespace weir::jq
