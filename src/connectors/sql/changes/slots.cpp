#include "connectors/sql/changes/slots.hpp"

#include <algorithm>
#include <charconv>
#include <random>

#include "base/log.hpp"
#include "base/text.hpp"
#include "connectors/changes/change.hpp"

namespace weir::connectors {
namespace {

uint64_t from_hex(std::string_view text) {
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number, 16);
  return number;
}

// A lock's two keys are signed.
int64_t lock_key(uint32_t hash) { return hash >> 1; }

// weir_LABEL_CONVERTER_PIPELINE_GROUP_GENERATION_START
std::optional<Slot> parse_slot(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '_');
  if (parts.size() != 7) return std::nullopt;
  const auto word = [&](size_t index) { return static_cast<uint32_t>(from_hex(parts[index])); };
  return Slot{std::string(name), {word(2), word(3), word(4)}, word(5), from_hex(parts[6])};
}

}  // namespace

std::string lsn_text(uint64_t lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, static_cast<uint32_t>(lsn)); }

Result<TemporarySlot> TemporarySlot::create(sql::PostgresConnection& replication) {
  std::random_device random;
  const std::string name = fmt::format("weir_temporary_{:08x}{:08x}", random(), random());
  const std::vector<std::string> row = WEIR_TRY(replication.command(
      fmt::format("CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT", name)));
  const std::vector<std::string_view> halves = split(row.size() < 3 ? std::string_view() : row[1], '/');
  if (halves.size() != 2) return fatal("the server did not say where a new slot begins");
  return TemporarySlot{name, (from_hex(halves[0]) << 32) | from_hex(halves[1]), row[2]};
}

Result<bool> Slots::try_lock() {
  return 0 != WEIR_TRY(connection_.query_integer("SELECT pg_try_advisory_lock($1::int, $2::int)::int",
                                                 {lock_key(reader_.converter), lock_key(reader_.group)}));
}

Result<std::vector<Slot>> Slots::list() {
  std::vector<Slot> slots;
  WEIR_TRY(connection_.query(
      "SELECT slot_name::text, (coalesce(confirmed_flush_lsn, '0/0') - '0/0')::bigint, "
      "(wal_status IS NOT DISTINCT FROM 'lost')::int FROM pg_replication_slots "
      "WHERE database = current_database() AND starts_with(slot_name, 'weir_')",
      {}, [&](sql::Fields row) {
        std::optional<Slot> slot = parse_slot(row[0].bytes);
        if (!slot ||
            (slot->reader.converter != reader_.converter && slot->reader.pipeline != reader_.pipeline))
          return true;
        slot->confirmed = row[1].integer;
        slot->lost = row[2].integer != 0;
        slots.push_back(std::move(*slot));
        return true;
      }));
  for (Slot& slot : slots) {
    if (is_own(slot)) continue;
    slot.in_use = 0 < WEIR_TRY(connection_.query_integer(
                          "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted "
                          "AND classid = $1 AND objid = $2 AND objsubid = 2",
                          {lock_key(slot.reader.converter), lock_key(slot.reader.group)}));
  }
  std::ranges::sort(slots, {}, &Slot::generation);
  return slots;
}

Result<Slot> Slots::keep(const TemporarySlot& temporary, std::string_view group) {
  constexpr size_t label_size = 5;  // a name has 63 characters at most
  std::string label = to_lower(group);
  std::erase_if(label, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); });
  const std::vector<Slot> others = WEIR_TRY(list());
  const int64_t now_s = WEIR_TRY(connection_.query_integer("SELECT extract(epoch FROM now())::bigint"));
  const uint32_t generation = next_generation(now_s, others.empty() ? 0 : others.back().generation);
  const std::string name =
      fmt::format("weir_{}_{:08x}_{:08x}_{:08x}_{:x}_{:x}", label.substr(0, label_size), reader_.converter,
                  reader_.pipeline, reader_.group, generation, temporary.start);
  WEIR_TRY(
      connection_.execute("SELECT pg_copy_logical_replication_slot($1, $2, false)", {temporary.name, name}));
  return Slot{name, reader_, generation, temporary.start, temporary.start};
}

Status Slots::drop(const Slot& slot) {
  return connection_.execute(
      "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND NOT "
      "active",
      {slot.name});
}

Status Slots::drop_older(const Slot& own) {
  for (const Slot& slot : WEIR_TRY(list())) {
    if (slot.generation >= own.generation || slot.in_use) continue;
    log::info("dropping the replication slot {}, whose group has been replaced", slot.name);
    WEIR_TRY(drop(slot));
  }
  return {};
}

Result<int64_t> Slots::lag_bytes(const std::string& name) {
  return connection_.query_integer(
      "SELECT (pg_current_wal_lsn() - confirmed_flush_lsn)::bigint FROM pg_replication_slots WHERE slot_name "
      "= $1",
      {name});
}

}  // namespace weir::connectors
