#include "tools/diagnose/call_reader.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/delimited/table.hpp"
#include "formats/telemetry/times.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "tools/diagnose/failures.hpp"
#include "tools/diagnose/short_text.hpp"

namespace weir::tools::diagnose {
namespace {

namespace telemetry = formats::telemetry;

constexpr size_t most_cached = 1 << 15;
constexpr uint32_t no_column = UINT32_MAX;

// One row of a table, of which a cell is looked at only when it is asked for.
struct Cells {
  [[gnu::always_inline]] Value operator[](Field field) const {
    return columns[field] == no_column ? Value() : table.cell(row, columns[field], arena);
  }

  const formats::DelimitedTable& table;
  const ByField<uint32_t>& columns;
  Arena& arena;
  uint32_t row;
};

// `read_fields` is given the cells of plain tables only, which lie in the batch's input.
template <class Fields>
constexpr bool is_padded = std::same_as<Fields, Cells>;

// Negative unless `value` is a plain whole number, as nearly all are.
template <bool padded>
[[gnu::always_inline]] inline int64_t plain_number(Value value) {
  if (value.form() == Value::Form::integer) return value.as_integer();
  return value.is(Kind::string) || value.form() == Value::Form::number_text ? digits_of<padded>(value.raw())
                                                                            : -1;
}

// A clock that was set back makes it negative.
int64_t clamped_duration(double us) { return std::llrint(std::clamp<double>(us, 0, UINT32_MAX)); }

// In microseconds. One that is missing is 0.
template <class Fields>
Result<int64_t> duration_of(const Fields& fields, int64_t start_us, Arena& arena) {
  struct Unit {
    Field field;
    std::string_view name;
    double us;
  };
  for (const Unit& unit :
       {Unit{Field::duration_ms, "duration_ms", 1000}, Unit{Field::duration_us, "duration_us", 1},
        Unit{Field::duration_ns, "duration_ns", 0.001}}) {
    const Value given = fields[unit.field];
    const Value number = telemetry::number_of(given, arena);
    if (number.present() && !std::isnan(number.as_double()))
      return clamped_duration(number.as_double() * unit.us);
    if (given.kind() > Kind::null && !(given.is(Kind::string) && trim(given.raw()).empty()))
      return bad_record("the {} {} is not a number", unit.name, abbreviate(to_json(given), 60));
  }
  if (const auto end_us = telemetry::microseconds_of(fields[Field::end_time], arena))
    return clamped_duration(static_cast<double>(*end_us - start_us));
  if (fields[Field::bare_duration].present()) {
    static std::once_flag once;
    std::call_once(once, [] {
      log::warning(
          "`duration` has no unit, so no delay will be found; name it duration_ms, duration_us or "
          "duration_ns, or give a `map`");
    });
  }
  return 0;
}

// Tracers number the kinds differently, so a number tells nothing.
Role role_named(std::string_view kind) {
  if (kind == "server") return Role::server;
  if (kind == "client") return Role::client;
  if (kind.starts_with("SPAN_KIND_")) kind.remove_prefix(kind.rfind('_') + 1);
  const auto is = [&](std::string_view name) { return equals_ignoring_case(kind, name); };
  if (is("server")) return Role::server;
  if (is("client")) return Role::client;
  if (is("consumer")) return Role::consumer;
  return is("internal") || is("producer") ? Role::other : Role::unknown;
}

template <bool padded>
[[gnu::always_inline]] inline uint64_t key_of(const SiteNames& names) {
  return hash_of_name<padded>(names.service) ^ std::rotl(hash_of_name<padded>(names.method), 13) ^
         std::rotl(hash_of_name<padded>(names.host), 29) ^ std::rotl(hash_of_name<padded>(names.address), 47);
}

ByField<uint32_t> columns_of(const formats::DelimitedTable& table, const Row& first, Arena& arena) {
  ByField<uint32_t> columns;
  columns.fill(no_column);
  std::vector<std::string> names;
  for (const Member& member : table.fields(first.body.row(), arena)) {
    const auto [field, is_alias] = field_named(member.name());
    if (!is_alias || columns[field] == no_column) columns[field] = names.size();
    names.emplace_back(member.name());
  }
  if (columns[Field::trace_id] != no_column && columns[Field::timestamp] != no_column) return columns;
  throw std::runtime_error(fmt::format(
      "{} has no column {}, only {}; rename one, or give the source a `map`", first.record->origin->name,
      columns[Field::trace_id] == no_column ? "trace_id" : "timestamp", abbreviate(join(names, ", "), 300)));
}

}  // namespace

CallReader::CallReader(const Settings& settings, Catalog& catalog, Batch& batch, Calls& out)
    : settings_(settings),
      with_logs_(!settings.logs.empty()),
      catalog_(catalog),
      batch_(batch),
      arena_(batch.arena()),
      out_(out),
      cache_([] -> Cache& {
        thread_local Cache cache;
        return cache;
      }()) {
  if (cache_.catalog != &catalog || cache_.sites.size() + cache_.names.size() > most_cached)
    cache_ = {.catalog = &catalog};
  out.traces.reserve(batch.rows.size());
  out.trace_texts.reserve(batch.rows.size());
  out.calls.reserve(batch.rows.size());
}

[[gnu::always_inline]] inline std::string_view CallReader::text(Value value) {
  if (value.form() == Value::Form::string || value.form() == Value::Form::plain_string) return value.raw();
  return value.present() ? telemetry::text_of(value, arena_) : std::string_view();
}

template <bool padded>
[[gnu::always_inline]] inline SiteId CallReader::site(const SiteNames& names) {
  const uint64_t key = key_of<padded>(names);
  const auto found = cache_.sites.find(key);
  return found != cache_.sites.end() ? found->second : new_site(names, key);
}

SiteId CallReader::new_site(SiteNames names, uint64_t key) {
  const std::string method = without_ids(names.method);
  const bool had_ids = method != names.method;
  names.method = method;
  // Names with ids seldom come again, so they are not kept.
  const auto [place, added] = cache_.sites.try_emplace(had_ids ? key_of<false>(names) : key);
  if (added) place->second = catalog_.site(names);
  return place->second;
}

NameId CallReader::detail(std::string_view text) {
  const auto [place, added] = cache_.names.try_emplace(hash_of(text));
  if (added) place->second = catalog_.detail(text);
  return place->second;
}

Result<bool> CallReader::ask_user(Value code, Value error, const Call& call) {
  Arena& scratch = config::fresh_scratch();
  const Value number = telemetry::number_of(code, scratch);
  ObjectBuilder fields(scratch, 5);
  fields.set("code", number.present() ? number : text(code).empty() ? Value::null() : code);
  fields.set("error", Value::boolean(is_set(error, scratch)));
  fields.set("service", Value::string(catalog_.text(catalog_[call.site].service)));
  fields.set("method", Value::string(catalog_.text(catalog_[call.site].method)));
  fields.set("duration_ms", Value::real(call.duration_us / 1000.0));
  Row row = batch_.rows.front();
  row.body = fields.finish();
  const Result<bool> failed = settings_.failure.test(row, scratch);
  return failed ? failed : within("failure", failed.error());
}

// Marks the last call as failed, or takes it back after an error.
Status CallReader::read_outcome(Value code, Value error) {
  Call& call = out_.calls.back();
  const Result<bool> failed =
      settings_.failure ? ask_user(code, error, call) : is_failure(code, error, arena_);
  if (!failed) {
    out_.calls.pop_back();
    return Failure(failed.error());
  }
  call.failed = *failed;
  if (call.failed) call.code = detail(text(code));
  return {};
}

template <class Fields>
[[gnu::always_inline]] inline void CallReader::read_ids(const Fields& fields) {
  const std::string_view span = text(fields[Field::span_id]);
  if (span.empty() && out_.ids.empty()) return;
  const std::string_view parent = text(fields[Field::parent_id]);
  if (out_.ids.empty()) {
    out_.ids.reserve(out_.calls.capacity());
    out_.ids.resize(out_.traces.size());
  }
  out_.ids.push_back(
      {span.empty() ? 0 : hash_of_id(span, with_logs_), parent.empty() ? 0 : hash_of_id(parent, with_logs_)});
}

template <class Fields>
[[gnu::always_inline]] inline Status CallReader::read_fields(const Fields& fields) {
  constexpr bool padded = is_padded<Fields>;
  const std::string_view trace = text(fields[Field::trace_id]);
  if (trace.empty()) [[unlikely]]
    return bad_record("it has no trace_id; for other layouts, give a `map`");

  int64_t start_us = 0;
  if (const int64_t epoch = plain_number<padded>(fields[Field::timestamp]); epoch >= 0) [[likely]] {
    start_us = telemetry::scale_to_microseconds(epoch);
  } else if (const auto time_us = telemetry::microseconds_of(fields[Field::timestamp], arena_)) {
    start_us = *time_us;
  } else {
    return bad_time(fields[Field::timestamp]);
  }

  const int64_t whole_ms = plain_number<padded>(fields[Field::duration_ms]);
  const int64_t us = whole_ms >= 0 && whole_ms < UINT32_MAX / 1000
                         ? whole_ms * 1000
                         : WEIR_TRY(duration_of(fields, start_us, arena_));

  const SiteId at = site<padded>({text(fields[Field::service]), text(fields[Field::method]),
                                  text(fields[Field::host]), text(fields[Field::server_ip])});
  const std::string_view kind = text(fields[Field::kind]);
  const Role role = kind.empty() ? Role::unknown : role_named(kind);
  const uint32_t peer = role == Role::client ? detail(catalog_.host_at(text(fields[Field::peer])))
                                             : hash_of_address<padded>(text(fields[Field::client_ip]));
  // Made in place: a copy would have to wait for each of the small stores before it.
  out_.calls.emplace_back(start_us, static_cast<uint32_t>(us), peer, at, NameId{0}, PartitionId{0}, role,
                          false);

  const int64_t status = plain_number<padded>(fields[Field::code]);
  if (status < 100 || status >= 400 || fields[Field::error].truthy() || settings_.failure) {
    const Value code = fields[Field::code];
    const bool by_status = text(code).empty() && fields[Field::status].present();
    WEIR_TRY(
        read_outcome(by_status ? code_of_status(fields[Field::status], arena_) : code, fields[Field::error]));
  }

  read_ids(fields);
  out_.traces.push_back(hash_of_id(trace, with_logs_));
  out_.trace_texts.push_back(trace);
  return {};
}

Status CallReader::read(const ByField<Value>& fields) { return read_fields(fields); }

bool CallReader::read_table() {
  const Row& first = batch_.rows.front();
  if (first.body.form() != Value::Form::table_row) return false;
  const auto* table = dynamic_cast<const formats::DelimitedTable*>(&first.body.table());
  const auto in_table = [&](const Row& row) {
    return row.body.form() == Value::Form::table_row && &row.body.table() == table;
  };
  if (table == nullptr || !std::ranges::all_of(batch_.rows, in_table)) return false;

  const ByField<uint32_t> columns = columns_of(*table, first, arena_);
  ByField<Value> values;
  for (const Row& row : batch_.rows) {
    const Cells cells{*table, columns, arena_, row.body.row()};
    for (size_t field = 0; !table->is_plain() && field < values.size(); ++field)
      values[static_cast<Field>(field)] = cells[static_cast<Field>(field)];
    if (Status status = table->is_plain() ? read_fields(cells) : read(values); !status) [[unlikely]]
      batch_.refuse(row, std::move(status.error().message));
  }
  return true;
}

}  // namespace weir::tools::diagnose
