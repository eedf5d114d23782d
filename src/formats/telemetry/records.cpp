#include "formats/telemetry/records.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "record/json_writer.hpp"

namespace weir::formats::telemetry {
namespace {

using namespace std::string_view_literals;

constexpr std::array signal_names{"traces"sv, "metrics"sv, "logs"sv};

// In each of these two, the most telling key comes first.
constexpr std::array host_keys{"k8s.pod.name"sv, "host.name"sv,    "hostname"sv,
                               "ip"sv,           "container.id"sv, "service.instance.id"sv};
constexpr std::array peer_keys{"service.peer.name"sv, "peer.service"sv,  "db.system.name"sv, "db.system"sv,
                               "server.address"sv,    "net.peer.name"sv, "peer.hostname"sv};

constexpr std::array http_keys{"http.response.status_code"sv, "http.status_code"sv};
constexpr std::array grpc_keys{"rpc.response.status_code"sv, "rpc.grpc.status_code"sv};
constexpr std::array other_keys{"error"sv, "otel.status_code"sv, "span.kind"sv};

constexpr auto grpc_codes = std::to_array<std::string_view>(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE",
     "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

size_t rank_of(std::string_view key, std::span<const std::string_view> keys) {
  for (size_t i = 0; i < keys.size(); ++i) {
    if (same_bytes(key, keys[i])) return i;
  }
  return SIZE_MAX;
}

bool is_among(std::string_view key, std::span<const std::string_view> keys) {
  return rank_of(key, keys) != SIZE_MAX;
}

Value grpc_code(Value value, Arena& arena) {
  if (!number_of(value, arena).present()) return value;
  const auto code = static_cast<size_t>(integer_of(value, arena));
  return code < grpc_codes.size() ? Value::plain_string(grpc_codes[code]) : value;
}

class FlatRecord {
 public:
  FlatRecord(Arena& arena, size_t most) : members_(arena.allocate<Member>(most)) {}

  FlatRecord& add(std::string_view name, Value value) {
    if (value.present()) members_[size_++] = {Value::plain_string(name), value};
    return *this;
  }
  FlatRecord& add(std::string_view name, std::string_view text) {
    return text.empty() ? *this : add(name, Value::string(text));
  }
  FlatRecord& add(const Reporter& reporter) {
    return add("service", reporter.service).add("host", reporter.host);
  }
  Value finish() const { return Value::object({members_, size_}); }

 private:
  Member* members_;
  size_t size_ = 0;
};

}  // namespace

std::string_view signal_name(Signal signal) { return signal_names[std::to_underlying(signal)]; }

std::optional<Signal> signal_named(std::string_view name) {
  const size_t rank = rank_of(name, signal_names);
  return rank == SIZE_MAX ? std::nullopt : std::optional(static_cast<Signal>(rank));
}

void Reporter::note(std::string_view key, Value value, Arena& arena) {
  if (key == "service.name") {
    service = text_of(value, arena);
  } else if (const size_t rank = rank_of(key, host_keys); rank < host_rank_) {
    host = text_of(value, arena);
    host_rank_ = rank;
  }
}

bool Span::wants(std::string_view key) {
  return is_among(key, http_keys) || is_among(key, grpc_keys) || is_among(key, peer_keys) ||
         is_among(key, other_keys);
}

void Span::note(std::string_view key, Value value, Arena& arena) {
  if (is_among(key, http_keys)) {
    if (!code.is(Kind::string)) code = number_of(value, arena);  // a gRPC status says more
  } else if (is_among(key, grpc_keys)) {
    code = grpc_code(value, arena);
  } else if (key == "error") {
    error |= value.truthy() && text_of(value, arena) != "false";
  } else if (key == "otel.status_code") {
    error |= equals_ignoring_case(text_of(value, arena), "error");
  } else if (key == "span.kind") {
    kind = text_of(value, arena);
  } else if (const size_t rank = rank_of(key, peer_keys); rank < peer_rank_) {
    peer = text_of(value, arena);
    peer_rank_ = rank;
  }
}

Value Span::record(Arena& arena) const {
  return FlatRecord(arena, 12)
      .add("trace_id", trace_id)
      .add("span_id", span_id)
      .add("timestamp", Value::integer(start_us))
      .add("duration_ms", Value::real(duration_ms))
      .add(reporter)
      .add("method", method)
      .add("error", Value::boolean(error))
      .add("kind", kind)
      .add("parent_id", parent_id)
      .add("code", code)
      .add("peer", peer)
      .finish();
}

Value Sample::record(Arena& arena) const {
  return FlatRecord(arena, 7)
      .add("timestamp", Value::integer(time_us))
      .add(reporter)
      .add("name", name)
      .add("value", Value::real(value))
      .add("counter", Value::boolean(counter))
      .add("labels", labels)
      .finish();
}

Value LogLine::record(Arena& arena) const {
  return FlatRecord(arena, 7)
      .add("timestamp", Value::integer(time_us))
      .add("trace_id", trace_id)
      .add("span_id", span_id)
      .add(reporter)
      .add("level", level)
      .add("message", Value::string(message))
      .finish();
}

std::string_view text_of(Value value, Arena& arena) {
  if (value.is(Kind::string)) return value.text(arena);
  if (value.form() == Value::Form::number_text) return value.raw();
  return value.is(Kind::number) ? arena.copy(std::string_view(to_json(value))) : std::string_view();
}

std::string_view id_of(Value value, Arena& arena) {
  const std::string_view id = text_of(value, arena);
  // Digits and small letters all have this bit.
  constexpr uint64_t small = 0x2020202020202020;
  uint64_t all = small;
  size_t at = 0;
  for (; at + sizeof all <= id.size(); at += sizeof all) all &= load_unaligned<uint64_t>(id.data() + at);
  const bool upper =
      all != small || std::ranges::any_of(id.substr(at), [](char c) { return (c & 0x20) == 0; });
  return upper ? arena.copy(std::string_view(to_lower(id))) : id;
}

Value number_of(Value value, Arena& arena) {
  if (value.is(Kind::number)) return value.parsed_number();
  if (!value.is(Kind::string)) return {};
  const std::string_view text = trim(value.text(arena));
  const auto parse = [&](auto& number) {
    const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), number);
    return error == std::errc() && end == text.end();
  };
  if (int64_t integer = 0; parse(integer)) return Value::integer(integer);
  double real = 0;
  return parse(real) ? Value::real(real) : Value();
}

int64_t integer_of(Value value, Arena& arena) {
  const Value number = number_of(value, arena);
  if (number.form() == Value::Form::integer) return number.as_integer();
  return number.present() && std::abs(number.as_double()) < 9e18 ? std::llround(number.as_double()) : 0;
}

}  // namespace weir::formats::telemetry
