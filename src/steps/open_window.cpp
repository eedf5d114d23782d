#include "steps/open_window.hpp"

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::steps {

OpenWindow::OpenWindow(std::string_view identity, size_t key_bytes, const Envelope& first)
    : identity_(identity.begin(), identity.end()),
      key_bytes_(key_bytes),
      variables_json_(first.variables.present() ? to_json(first.variables) : "") {
  constexpr size_t index_bytes = 96;  // its entries in the step's list and tables
  fixed_bytes_ = sizeof(OpenWindow) + index_bytes + identity_.size() + variables_json_.size();
  for (const auto& [name, value] : first.headers) {
    fixed_bytes_ += sizeof(headers_.front()) + name.size() + value.value_or("").size();
    headers_.emplace_back(name, value);
  }
}

void OpenWindow::add(std::string_view json, const HoldPointer& hold, int64_t position) {
  if (text_.empty()) text_.reserve(json.size() + 1);
  text_.append(json).push_back(',');
  members_.push_back({hold, position, text_.size()});
  ++hold->members;
}

void OpenWindow::drop(std::string_view origin) {
  const std::string text = std::exchange(text_, {});
  size_t begin = 0;
  for (Member& member : std::exchange(members_, {})) {
    if (member.hold->origin == origin) {
      member.hold->ack.fail();
    } else {
      text_.append(text, begin, member.end - begin);
      members_.push_back({std::move(member.hold), member.position, text_.size()});
    }
    begin = member.end;
  }
}

Envelope OpenWindow::envelope(Arena& arena) const {
  const std::span headers(arena.allocate<Header>(headers_.size()), headers_.size());
  for (size_t i = 0; i < headers.size(); ++i) {
    const auto& [name, value] = headers_[i];
    headers[i] = {arena.copy(name), value ? std::optional(arena.copy(*value)) : std::nullopt};
  }
  return {
      .headers = headers,
      .variables = variables_json_.empty() ? Value() : parse_json(variables_json_, arena).value_or(Value())};
}

}  // namespace weir::steps
