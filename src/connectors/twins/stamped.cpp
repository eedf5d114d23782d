#include "connectors/twins/stamped.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr std::string_view body_member = "load-test-body";
constexpr std::string_view bytes_member = "load-test-bytes";  // in base64
constexpr std::string_view wrapping_start = R"({"load-test-id":")";

// Every stamp is written, if only as null, so that all rows have the same columns.
Member* write_stamps(const Envelope& envelope, std::string_view run, const StampNames& names, Member* next) {
  *next++ = {Value::plain_string(names[0]), Value::plain_string(run)};
  for (size_t i = 1; i < names.size(); ++i) {
    const Header* header = envelope.header(stamp_members.at(i));
    *next++ = {Value::plain_string(names.at(i)),
               header != nullptr && header->value ? Value::string_or_bytes(*header->value) : Value::null()};
  }
  return next;
}

std::optional<std::string_view> header_value(Value stamp, Arena& arena) {
  if (stamp.is(Kind::number)) return arena.copy(to_json(stamp));
  if (!stamp.is(Kind::string) || stamp.raw().empty()) return std::nullopt;
  return stamp.content(arena);
}

Value unwrapped(std::span<const Member> members, Arena& arena) {
  if (members.size() != 1) return Value::object(members);
  const Value inner = members[0].value;
  if (members[0].name() == body_member) return inner;
  if (members[0].name() != bytes_member || !inner.is(Kind::string)) return Value::object(members);
  return Value::bytes(arena.copy(base64_decode(inner.text(arena)).value_or(""))).stable();
}

}  // namespace

Value with_stamps(const Row& row, std::string_view run, const StampNames& names, Arena& arena) {
  if (!row.body.is(Kind::object)) return row.body;
  const std::span<const Member> own = row.body.members(arena);
  auto* first = arena.allocate<Member>(own.size() + names.size());
  const auto is_data = [&](const Member& member) { return !std::ranges::contains(names, member.name()); };
  Member* end = std::ranges::copy_if(own, first, is_data).out;
  return Value::object({first, write_stamps(*row.envelope, run, names, end)});
}

Value wrapped_in_stamps(Value body, const Envelope& envelope, std::string_view run, Arena& arena) {
  auto* first = arena.allocate<Member>(stamp_members.size() + 1);
  Member* end = write_stamps(envelope, run, stamp_members, first);
  *end++ = {Value::plain_string(body.form() == Value::Form::bytes ? bytes_member : body_member),
            body.present() ? body : Value::null()};
  return Value::object({first, end});
}

const Envelope* Unstamped::restore(const Envelope* envelope, Arena& arena) const {
  auto* first = arena.allocate<Header>(envelope->headers.size() + stamps.size());
  Header* end = std::ranges::copy(envelope->headers, first).out;
  for (size_t i = 0; i < stamps.size(); ++i) {
    if (stamps.at(i)) *end++ = {stamp_members.at(i), stamps.at(i)};
  }
  Envelope* restored = arena.make(*envelope);
  restored->headers = {first, end};
  return restored;
}

Unstamped without_stamps(Value stored, Arena& arena) {
  if (stored.is(Kind::string) && stored.raw().starts_with(wrapping_start))
    stored = parse_json(stored.raw(), arena).value_or(stored);
  Unstamped result{stored};
  if (!stored.is(Kind::object)) return result;
  const bool in_columns = !stored.get(stamp_members[0], arena).present();
  if (in_columns && !stored.get(stamp_columns[0], arena).present()) return result;
  const StampNames& names = in_columns ? stamp_columns : stamp_members;

  const std::span<const Member> all = stored.members(arena);
  auto* first = arena.allocate<Member>(all.size());
  Member* end = first;
  for (const Member& member : all) {
    if (const auto* name = std::ranges::find(names, member.name()); name != names.end()) {
      result.stamps.at(name - names.begin()) = header_value(member.value, arena);
    } else {
      *end++ = member;
    }
  }
  result.body = unwrapped({first, end}, arena);
  return result;
}

void lift_stamps(Batch& batch, const Lane& lane) {
  auto kept = batch.rows.begin();
  for (const Row& row : batch.rows) {
    const Unstamped read = without_stamps(row.body, batch.arena());
    if (!read.is_of_another_run(lane))
      *kept++ = {read.body, row.record, read.restore(row.envelope, batch.arena())};
  }
  batch.rows.erase(kept, batch.rows.end());
}

}  // namespace weir::connectors
