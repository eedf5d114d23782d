#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "record/value.hpp"

// What a row points to lives in its batch's storage.

namespace weir {

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;  ///< Bytes; Kafka also allows null.
};

enum class Operation : uint8_t { upsert, erase };

/// Orders the changes to one key.
struct Version {
  uint64_t major = 0;
  uint64_t minor = 0;

  auto operator<=>(const Version&) const = default;
};

/// All that a row carries beside its body. No key and an empty key differ.
struct Envelope {
  std::optional<std::string_view> key;
  std::span<const Header> headers;  ///< In order; names may repeat.
  Value variables;                  ///< An object, or absent.
  Operation operation = Operation::upsert;
  std::optional<Version> version;
  std::optional<int64_t> event_time_ms;

  /// The last header of this name, in any letter case, or null.
  const Header* header(std::string_view name) const;
};

/// The envelope of a row whose source gives only a body.
inline constexpr Envelope no_envelope;

/// A file, partition or listener that records come from.
struct Origin {
  std::string_view name;           ///< "orders.jsonl", "orders/3". Outcomes are reported under it.
  std::string_view position_name;  ///< What positions count: "line", "offset".
  Value details;                   ///< Further members of `$meta`: an object, or absent.
};

/// One record as its source read it. Every row that comes of it points here.
struct Record {
  std::string_view bytes;  ///< Empty if it had no bytes of its own, as in a Parquet file.
  const Origin* origin;
  int64_t position;
  uint32_t index;  ///< Its place among the records of its batch.
};

struct Row {
  Value body;  ///< Absent for a tombstone, which is neither an empty body nor `null`.
  const Record* record;
  const Envelope* envelope;
};

/// "orders.jsonl line 7".
std::string describe(const Record& record);

}  // namespace weir
