#include "compare/differences.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "jq/compare.hpp"
#include "record/json_writer.hpp"

namespace weir::compare {
namespace {

bool is_identifier(std::string_view key) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !key.empty() && std::isdigit(static_cast<unsigned char>(key[0])) == 0 &&
         std::ranges::all_of(key, in_name);
}

class Walk {
 public:
  explicit Walk(Arena& scratch) : scratch_(scratch), run_(scratch) {}

  void visit(Value expected, Value actual) {
    using enum Difference::Kind;
    if (expected.kind() != actual.kind()) {
      note(!actual.present() ? missing : !expected.present() ? extra : type, expected, actual);
    } else if (expected.is(Kind::array)) {
      visit_arrays(expected.elements(scratch_), actual.elements(scratch_));
    } else if (expected.is(Kind::object)) {
      visit_objects(jq::sorted_members(run_, expected), jq::sorted_members(run_, actual));
    } else if (!same_scalar(expected, actual)) {
      note(changed, expected, actual);
    }
  }

  std::vector<Difference> take() { return std::move(found_); }

 private:
  // A computed number is compared as it would be written, so that it equals the text of its own output.
  bool same_scalar(Value expected, Value actual) {
    const auto written = [&](Value value) {
      if (value.form() != Value::Form::real) return value;
      const std::string_view text = scratch_.copy(to_json(value));
      return text == "null" ? Value::null() : Value::number_text(text);
    };
    return jq::equal(run_, written(expected), written(actual));
  }

  void visit_arrays(std::span<const Value> expected, std::span<const Value> actual) {
    const size_t length = path_.size();
    for (size_t i = 0; i < std::max(expected.size(), actual.size()); ++i) {
      fmt::format_to(std::back_inserter(path_), "{}[{}]", length == 0 ? "." : "", i);
      visit(i < expected.size() ? expected[i] : Value(), i < actual.size() ? actual[i] : Value());
      path_.resize(length);
    }
  }

  void visit_objects(std::span<const Member> expected, std::span<const Member> actual) {
    const size_t length = path_.size();
    const auto take_front = [](std::span<const Member>& members) {
      return std::exchange(members, members.subspan(1)).front().value;
    };
    while (!expected.empty() || !actual.empty()) {
      const int order = expected.empty() ? 1
                        : actual.empty() ? -1
                                         : expected.front().name().compare(actual.front().name());
      const Value key = (order <= 0 ? expected : actual).front().key;
      path_.append(".").append(is_identifier(key.raw()) ? std::string(key.raw()) : to_json(key));
      const Value left = order <= 0 ? take_front(expected) : Value();
      visit(left, order >= 0 ? take_front(actual) : Value());
      path_.resize(length);
    }
  }

  void note(Difference::Kind kind, Value expected, Value actual) {
    found_.push_back({path_.empty() ? "." : path_, kind, expected, actual});
  }

  Arena& scratch_;
  jq::Run run_;
  std::string path_;
  std::vector<Difference> found_;
};

}  // namespace

std::string_view name_of(Difference::Kind kind) {
  constexpr std::array<std::string_view, 4> names{"changed", "type", "missing", "extra"};
  return names.at(std::to_underlying(kind));
}

std::vector<Difference> differences(Value expected, Value actual, Arena& scratch) {
  Walk walk(scratch);
  walk.visit(expected, actual);
  return walk.take();
}

std::string describe(const Difference& difference) {
  constexpr size_t longest = 200;
  constexpr size_t lead_in = 40;
  const auto text = [](Value value) { return value.present() ? to_json(value) : "nothing"; };
  const std::string expected = text(difference.expected);
  const std::string actual = text(difference.actual);

  // Long values are shown from just before the first place where they differ.
  size_t start = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  start = start > longest - lead_in ? start - lead_in : 0;
  while (start > 0 && (expected[start] & 0xc0) == 0x80) --start;
  const auto shown = [&](std::string_view whole) {
    return (start > 0 ? "..." : "") + abbreviate(whole.substr(start), longest);
  };
  return fmt::format("expected {}, got {}", shown(expected), shown(actual));
}

}  // namespace weir::compare
