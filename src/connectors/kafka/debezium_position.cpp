// A place must never fall for one key, or a new change would be taken for a repeat and be lost. So what may
// fall is left out, even where it would tell two changes apart. Stored stamps hold these layouts.
#include "connectors/kafka/debezium_position.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/text.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/stores/members.hpp"
#include "record/json_reader.hpp"

namespace weir::connectors::kafka {
namespace {

uint64_t number_of(std::string_view text) {
  uint64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}

uint64_t number_after(char separator, std::string_view text) {
  return number_of(text.substr(text.rfind(separator) + 1));
}

std::string digits(uint64_t number) { return fmt::format("{:020}", number); }

// Of a text such as "0000002a:00000758:0003", whose groups have fixed widths.
std::string hex_digits(std::string_view text) {
  constexpr size_t longest = 64;
  std::string kept = to_lower(text.substr(0, longest));
  std::erase_if(kept, [](char c) { return std::isxdigit(static_cast<unsigned char>(c)) == 0; });
  return kept;
}

// `set` is such as "MySQL56/uuid:1-38:40,uuid:1-5".
uint64_t transactions_in(std::string_view set) {
  uint64_t count = 0;
  for (const std::string_view server : split(set, ',')) {
    for (const std::string_view range : split(trim(server), ':') | std::views::drop(1))
      count += number_after('-', range) - number_of(range.substr(0, range.find('-'))) + 1;
  }
  return count;
}

class SourceBlock {
 public:
  SourceBlock(Value source, Arena& arena) : source_(source), arena_(arena) {}

  // Its place is that of the snapshot, which later changes can lie before.
  bool is_of_snapshot() const {
    return member_of(source_, "snapshot", arena_).truthy() && text("snapshot") != "false";
  }

  uint64_t time_ms() const { return std::min<uint64_t>(number("ts_ms"), 9'999'999'999'999); }

  std::string place() const {
    const std::string_view connector = text("connector");
    if (const uint64_t lsn = number("lsn")) return digits(lsn);                                 // PostgreSQL
    if (const uint64_t order = number("ord")) return digits((time_ms() / 1000 << 32) | order);  // MongoDB
    if (!text("file").empty()) return in_binlog();  // MySQL and MariaDB
    if (!text("commit_lsn").empty())                // SQL Server, Db2 and Informix
      return lsn("commit_lsn") + lsn("change_lsn") + digits(number("event_serial_no"));
    if (const uint64_t scn = number("scn"))  // Oracle
      return digits(scn) + (text("rs_id").empty() ? "" : hex_digits(text("rs_id")) + digits(number("ssn")));
    if (connector == "vitess") return in_shard();
    if (!text("receiver").empty() && number("sequence") != 0) return digits(number("sequence"));  // IBM i
    if (time_ms() == 0) return {};
    const uint64_t time_ns = std::max({time_ms() * 1'000'000, number("ts_us") * 1000, number("ts_ns")});
    return digits(time_ns) + (connector == "spanner" ? digits(number("sequence")) : "");
  }

 private:
  std::string_view text(std::string_view name) const { return text_in(source_, name, arena_); }

  // Also one that is written as a string.
  uint64_t number(std::string_view name) const {
    const int64_t integer = integer_in(source_, name, arena_);
    return integer > 0 ? static_cast<uint64_t>(integer) : number_of(text(name));
  }

  std::string lsn(std::string_view name) const {
    return text(name).contains(':') ? hex_digits(text(name)) : digits(number(name));
  }

  // Without `row`: in a transaction that MySQL has compressed, all statements share one `pos`, and it starts
  // again with each. MariaDB 11.4 and later by default note no `pos` within a transaction.
  std::string in_binlog() const {
    const uint64_t file = number_after('.', text("file"));
    const uint64_t offset = number("pos") != 0 ? number("pos") : number_after('-', text("gtid"));
    return file == 0 || offset == 0 ? "" : digits((file << 40) + offset);
  }

  // Each shard has a log of its own, and a key moves to another when shards are split.
  std::string in_shard() const {
    const Value shards = parse_json(text("vgtid"), arena_).value_or(Value());
    if (!shards.is(Kind::array)) return {};
    for (const Value shard : shards.elements(arena_)) {
      const std::string_view name = text_in(shard, "shard", arena_);
      if (shards.size(arena_) > 1 && name != text("shard")) continue;
      const uint64_t count = transactions_in(text_in(shard, "gtid", arena_));
      if (count != 0) return fmt::format("{}@{:x}", digits(count), stable_hash(name));
    }
    return {};
  }

  Value source_;
  Arena& arena_;
};

}  // namespace

std::string debezium_position(Value source, Arena& arena) {
  const SourceBlock block(source, arena);
  const std::string place = block.is_of_snapshot() ? "" : block.place();
  return place.empty() ? place : fmt::format("{:013}{}", block.time_ms(), place);
}

}  // namespace weir::connectors::kafka
