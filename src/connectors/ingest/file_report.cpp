#include "connectors/ingest/file_report.hpp"

#include <algorithm>

#include "base/secret.hpp"
#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/codes.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr size_t most_examples = 10;
constexpr size_t longest_explanation = 1000;

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

Value count(uint64_t number) { return Value::integer(static_cast<int64_t>(number)); }

Value text(std::string_view content, Arena& arena) {
  return Value::string(arena.copy(is_utf8(content) ? content : printable(content)));
}

Value time(int64_t epoch_ms, Arena& arena) {
  return text(format_time(Timestamp::from_units(epoch_ms, 1000)), arena);
}

}  // namespace

void FileReport::add(const Rows& rows, std::span<const Rejection> rejections) {
  std::vector<const Rejection*> own;
  own.reserve(rejections.size());
  for (const Rejection& rejection : rejections) {
    if (rejection.position >= rows.first && rejection.position <= rows.last &&
        rejection.origin == heading_.file)
      own.push_back(&rejection);
  }
  std::ranges::stable_sort(own, {}, &Rejection::position);

  const std::scoped_lock lock(mutex_);
  rows_ += rows.count;
  if (rows.count > 0) position_name_ = rows.position_name;
  // Several sinks can refuse one row, and so can one step after a fan-out.
  std::vector<std::string_view> counted;
  for (size_t i = 0; i < own.size(); ++i) {
    if (i == 0 || own[i - 1]->position != own[i]->position) {
      ++invalid_;
      counted.clear();
    }
    std::string_view reasons = own[i]->reason;
    for (std::string_view all = own[i]->code.empty() ? codes::rejected : own[i]->code; !all.empty();) {
      const std::string_view code = take_until(all, ',');
      const std::string_view reason = all.empty() ? reasons : take_until(reasons, '\n');
      if (std::ranges::contains(counted, code)) continue;
      counted.push_back(code);
      add_row(code, reason, own[i]->position);
    }
  }
}

void FileReport::add_row(std::string_view code, std::string_view reason, int64_t position) {
  auto entry = findings_.find(code);
  if (entry == findings_.end()) entry = findings_.emplace(code, Finding()).first;
  auto& [rows, examples, explanation] = entry->second;
  ++rows;
  if (examples.size() == most_examples && position > *examples.rbegin()) return;
  if (examples.empty() ? explanation.empty() : position < *examples.begin())
    explanation = abbreviate(reason, longest_explanation);
  examples.insert(position);
  if (examples.size() > most_examples) examples.erase(*examples.rbegin());
}

void FileReport::add_unreadable(std::string_view reason) {
  const std::scoped_lock lock(mutex_);
  findings_[std::string(codes::unreadable_file)].explanation =
      abbreviate(redact(reason), longest_explanation);
}

std::string FileReport::json(int64_t finished_ms) const {
  const std::scoped_lock lock(mutex_);
  Arena arena;
  ArrayBuilder errors(arena);
  for (const auto& [code, finding] : findings_) {
    ArrayBuilder examples(arena);
    for (const int64_t position : finding.examples) examples.add(Value::integer(position));
    ObjectBuilder error(arena);
    error.set("code", text(code, arena));
    error.set("rows", count(finding.rows));
    error.set("explanation", text(finding.explanation, arena));
    error.set("example_rows", examples.finish());
    errors.add(error.finish());
  }
  ObjectBuilder report(arena);
  report.set("file", text(heading_.file, arena));
  report.set("version", text(heading_.version, arena));
  report.set("id", text(heading_.id, arena));
  report.set("bytes", count(heading_.bytes));
  report.set("rows", count(rows_));
  report.set("valid", count(rows_ - invalid_));
  report.set("invalid", count(invalid_));
  report.set("started", time(heading_.started_ms, arena));
  report.set("finished", time(finished_ms, arena));
  report.set("numbered_by", text(position_name_, arena));
  report.set("errors", errors.finish());
  return to_json(report.finish()) + '\n';
}

}  // namespace weir::connectors
