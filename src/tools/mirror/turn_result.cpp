#include "tools/mirror/turn_result.hpp"

#include <cmath>

#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

// Each struct is a JSON array of its members. `transfer` names them once, for writing and for reading.

namespace weir::tools::mirror {
namespace {

template <class T, class Of>
concept Is = std::same_as<std::remove_const_t<T>, Of>;

void transfer(auto& codec, Is<Variation> auto& it) {
  codec(it.varied, it.coincided, it.suppressed, it.unexplained);
}
void transfer(auto& codec, Is<compare::Difference> auto& it) {
  codec(it.path, it.general_path, it.kind, it.expected, it.actual);
}
void transfer(auto& codec, Is<Finding> auto& it) {
  codec(it.event, it.key, it.type, it.fault, it.differences);
}
void transfer(auto& codec, Is<TimedEvent> auto& it) {
  codec(it.type, it.primary.seconds, it.primary.failed, it.candidate.seconds, it.candidate.failed);
}
void transfer(auto& codec, Is<TurnResult> auto& it) {
  codec(it.events, it.effective, it.types, it.suppressed, it.variations, it.findings, it.late, it.timings);
}
void transfer(auto& codec, auto& pair)
  requires requires { pair.second; }
{
  codec(pair.first, pair.second);
}

constexpr double nanoseconds_in_a_second = 1e9;

template <class T>
concept Whole = std::integral<T> || std::is_enum_v<T>;

struct Encoder {
  void operator()(const auto&... members) { (write(members), ...); }

  template <class T>
  void write(const T& item) {
    if constexpr (Whole<T>) {
      write_json(Value::integer(static_cast<int64_t>(item)), out, scratch);
    } else if constexpr (std::same_as<T, double>) {
      write_json(Value::integer(std::llround(std::clamp(item, 0.0, 1e6) * nanoseconds_in_a_second)), out,
                 scratch);
    } else if constexpr (std::same_as<T, std::string>) {
      write_json(Value::string(item), out, scratch);
    } else {
      out.push_back('[');
      write_inside(item);
      if (out.view().ends_with(',')) out.truncate(out.size() - 1);
      out.push_back(']');
    }
    out.push_back(',');
  }

  template <class T>
  void write_inside(const T& item) {
    if constexpr (std::same_as<T, Value>) {
      if (item.present()) write_json(item, out, scratch);
    } else if constexpr (requires { item.has_value(); }) {
      if (item) write(*item);
    } else if constexpr (std::ranges::range<T>) {
      for (const auto& element : item) write(element);
    } else {
      transfer(*this, item);
    }
  }

  Buffer out;
  Arena scratch;
};

struct Decoder {
  void operator()(auto&... members) {
    size_t index = 0;
    (read(index < elements.size() ? elements[index++] : Value(), members), ...);
  }

  template <class T>
  void read(Value value, T& item) {
    if constexpr (Whole<T>) {
      if (value.is(Kind::number)) item = static_cast<T>(value.parsed_number().as_integer());
    } else if constexpr (std::same_as<T, double>) {
      if (value.is(Kind::number)) item = value.as_double() / nanoseconds_in_a_second;
    } else if constexpr (std::same_as<T, std::string>) {
      if (value.is(Kind::string)) item = value.text(arena);
    } else if (value.is(Kind::array)) {
      Decoder{value.elements(arena), arena}.read_inside(item);
    }
  }

  template <class T>
  void read_inside(T& item) {
    if constexpr (std::same_as<T, Value>) {
      if (!elements.empty()) item = elements[0];
    } else if constexpr (requires { item.has_value(); }) {
      if (!elements.empty()) read(elements[0], item.emplace());
    } else if constexpr (requires { typename T::mapped_type; }) {
      std::vector<std::pair<typename T::key_type, typename T::mapped_type>> entries;
      read_inside(entries);
      item.insert(entries.begin(), entries.end());
    } else if constexpr (std::ranges::range<T>) {
      item.resize(elements.size());
      for (size_t i = 0; i < item.size(); ++i) read(elements[i], item[i]);
    } else {
      transfer(*this, item);
    }
  }

  std::span<const Value> elements;
  Arena& arena;
};

}  // namespace

Variation& Variation::operator+=(const Variation& other) {
  varied += other.varied;
  coincided += other.coincided;
  suppressed += other.suppressed;
  unexplained += other.unexplained;
  return *this;
}

std::string TurnResult::encode() const {
  Encoder encoder;
  encoder.write(*this);
  return std::string(encoder.out.view().substr(0, encoder.out.size() - 1));
}

Result<TurnResult> TurnResult::decode(std::string_view json, Arena& arena) {
  TurnResult result;
  Decoder{{}, arena}.read(WEIR_TRY(parse_json(json, arena)), result);
  return result;
}

}  // namespace weir::tools::mirror
