#include "record/json_reader.hpp"

#include "record/json_grammar.hpp"
#include "record/limits.hpp"
#include "record/long_json.hpp"
#include "record/structural_index.hpp"

namespace weir {

struct JsonWorkspace {
  StructuralIndex index;
  JsonGrammar grammar;
};

namespace {

using Verdict = StructuralIndex::Verdict;

Failure malformed(std::string_view text, size_t offset, std::string_view problem) {
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  if (line_start == 0) return bad_record("invalid JSON at column {}: {}", offset + 1, problem);
  size_t line = 1;
  for (const char c : before) line += c == '\n' ? 1 : 0;
  return bad_record("invalid JSON at line {}, column {} of the record: {}", line, offset - line_start + 1,
                    problem);
}

// With an index of its own. The byte after `text` is a line end or zero, and padding follows.
Result<Value> parse_alone(std::string_view text, Arena& arena, size_t max_bytes = max_record_bytes) {
  thread_local JsonWorkspace workspace;
  if (text.size() > max_bytes) {
    return bad_record("the record is larger than the limit of {} MiB", max_bytes >> 20);
  }
  switch (workspace.index.build(text)) {
    case Verdict::ok:
      break;
    case Verdict::empty:
      return bad_record("invalid JSON: it is empty");
    case Verdict::not_utf8:
      return bad_record("invalid JSON: it is not UTF-8");
    case Verdict::unclosed_string:
      return bad_record("invalid JSON: a string is not closed");
    case Verdict::control_character:
      return bad_record("invalid JSON: a string holds a tab, line end or other control character unescaped");
  }
  JsonGrammar& grammar = workspace.grammar;
  grammar.begin(text, arena);
  Value value;
  const uint32_t* next = grammar.parse(workspace.index.tokens(), value);
  if (next == nullptr) return malformed(text, grammar.problem_offset(), grammar.problem());
  if (*next != text.size()) return malformed(text, *next, "more follows the end of the value");
  return value;
}

std::string_view padded_copy(std::string_view text, Arena& arena) {
  char* copy = arena.allocate<char>(text.size() + Buffer::padding);
  *copy_bytes(copy, text) = '\0';
  return {copy, text.size()};
}

JsonWorkspace& batch_workspace() {
  thread_local JsonWorkspace workspace;
  return workspace;
}

// The same value in forms that neither point back at their source nor claim to be stable.
Value as_scratch(Value value, Arena& scratch) {
  if (value.is(Kind::array)) {
    const std::span<Value> elements = scratch.copy(value.elements(scratch));
    for (Value& element : elements) element = as_scratch(element, scratch);
    return Value::array(elements);
  }
  if (value.is(Kind::object)) {
    const std::span<Member> members = scratch.copy(value.members(scratch));
    for (Member& member : members) member = {member.key.unstable(), as_scratch(member.value, scratch)};
    return Value::object(members);
  }
  return value.unstable();
}

}  // namespace

JsonReader JsonReader::of_copy(std::string_view text, Arena& arena) {
  return {padded_copy(text, arena), arena};
}

JsonReader::JsonReader(std::string_view text, Arena& arena)
    : text_(text), arena_(arena), workspace_(batch_workspace()) {
  // One unclosed string or stray byte spoils the whole index; then each record gets its own.
  if (text_.size() <= max_record_bytes && workspace_.index.build(text_) == Verdict::ok) {
    token_ = workspace_.index.tokens();
    workspace_.grammar.begin(text_, arena);
  }
}

Result<Value> JsonReader::read(std::string_view record) {
  if (token_ != nullptr) [[likely]] {
    const size_t begin = record.data() - text_.data();
    const size_t end = begin + record.size();
    while (*token_ < begin) ++token_;
    Value value;
    const uint32_t* next = *token_ < end ? workspace_.grammar.parse(token_, value) : token_;
    if (next != nullptr && next != token_ && next[-1] < end && *next >= end) [[likely]] {
      token_ = next;
      return value;
    }
    // A record cut short lets the grammar run on into the next ones, whose escapes it then has passed.
    if (next == nullptr ? workspace_.grammar.problem_offset() >= end : next != token_ && next[-1] >= end) {
      token_ = nullptr;
    }
  }
  return parse_alone(record, arena_);
}

Result<Value> parse_json(std::string_view text, Arena& arena) {
  return parse_alone(padded_copy(text, arena), arena);
}

Result<Value> parse_long_json(std::string_view text, Arena& arena) {
  return parse_alone(padded_copy(text, arena), arena, 16 * max_record_bytes);
}

Result<Value> parse_scratch_json(std::string_view text, Arena& scratch) {
  return as_scratch(WEIR_TRY(parse_json(text, scratch)), scratch);
}

}  // namespace weir
