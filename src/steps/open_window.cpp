#include "steps/open_window.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/stamps.hpp"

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

void OpenWindow::add_stamps(const Envelope& envelope) {
  const auto text = [&](std::string_view name) {
    const Header* header = envelope.header(name);
    return std::string(header == nullptr ? "" : header->value.value_or(""));
  };
  stamps_.emplace_back(test_time_ms(envelope), text(test_time_header), text(test_sequence_header));
  fixed_bytes_ += sizeof(Stamps) + stamps_.back().sequence.size();
}

std::span<const Header> OpenWindow::with_merged_stamps(std::span<const Header> headers, Arena& arena) const {
  const Stamps* earliest = nullptr;
  std::string sequences;
  for (const Stamps& stamps : stamps_) {
    if (stamps.time_ms && (earliest == nullptr || stamps.time_ms < earliest->time_ms)) earliest = &stamps;
    if (!stamps.sequence.empty()) sequences.append(sequences.empty() ? "" : ",").append(stamps.sequence);
  }
  auto* first = arena.allocate<Header>(headers.size() + 2);
  const auto is_kept = [](const Header& header) {
    return !equals_ignoring_case(header.name, test_time_header) &&
           !equals_ignoring_case(header.name, test_sequence_header);
  };
  Header* end = std::ranges::copy_if(headers, first, is_kept).out;
  if (earliest != nullptr) *end++ = {test_time_header, arena.copy(earliest->time)};
  if (!sequences.empty()) *end++ = {test_sequence_header, arena.copy(sequences)};
  return {first, end};
}

void OpenWindow::drop(std::string_view origin) {
  std::vector<Stamps> stamps = std::exchange(stamps_, {});
  for (size_t i = 0; i < stamps.size(); ++i) {
    if (members_[i].hold->origin != origin) stamps_.push_back(std::move(stamps[i]));
  }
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
      .headers = stamps_.empty() ? std::span<const Header>(headers) : with_merged_stamps(headers, arena),
      .variables = variables_json_.empty() ? Value() : parse_json(variables_json_, arena).value_or(Value())};
}

}  // namespace weir::steps
