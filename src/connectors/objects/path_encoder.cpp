#include "connectors/objects/path_encoder.hpp"

#include <deque>
#include <ranges>
#include <unordered_map>

#include "base/text.hpp"

namespace weir::connectors {
namespace {

// Why `path` cannot be put after a folder's name, or nothing if it can.
std::optional<std::string_view> path_problem(std::string_view path) {
  constexpr size_t longest_path = 900;  // a key in S3 has 1,024 bytes
  constexpr size_t longest_part = 255;
  if (path.size() > longest_path) return "is too long";
  if (printable(path) != path || !is_utf8(path)) return "holds a control character";
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path.empty()) return "is empty";
  for (const std::string_view part : split(path, '/')) {
    if (part.empty()) return "starts with a slash or has an empty part";
    if (part.starts_with('.')) return "has a part that starts with a dot";
    if (part.size() > longest_part) return "has a part that is too long";
  }
  return std::nullopt;
}

using Groups = std::unordered_map<std::string_view, std::vector<Row>>;

Groups group_by_path(const config::Expression& expression, std::span<const Row> rows, Batch& batch,
                     Arena& names) {
  Groups groups;
  for (const Row& row : rows) {
    auto result = expression.text(row, config::fresh_scratch());
    if (!result) {
      batch.refuse(row, "path: " + result.error().message);
      continue;
    }
    const std::string_view path = result->value_or("");
    if (const auto known = groups.find(path); known != groups.end()) {
      known->second.push_back(row);
    } else if (Status checked = check_path(path); !checked) {
      batch.refuse(row, std::move(checked.error().message));
    } else {
      groups[names.copy(path)].push_back(row);
    }
  }
  return groups;
}

}  // namespace

Status check_path(std::string_view path) {
  const auto problem = path_problem(path);
  return problem ? bad_record("the path \"{}\" {}", printable(abbreviate(path, 100)), *problem) : Status();
}

void PathEncoder::encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const {
  if (!path_ && rows.size() <= most_rows_) {
    encoder_.encode(rows, batch, parcel);
    return;
  }
  const auto parts = std::make_shared<std::deque<Parcel>>();
  const auto add = [&](std::string_view path, std::span<const Row> group) {
    for (const auto some : std::views::chunk(group, static_cast<ptrdiff_t>(most_rows_))) {
      Parcel& part = parts->emplace_back();
      encoder_.encode(some, batch, part);
      parcel.attachment_bytes += part.bytes.capacity() + part.attachment_bytes;
      for (Message& message : part.messages) {
        message.target = path;
        parcel.messages.push_back(std::move(message));
      }
    }
  };
  if (path_) {
    for (const auto& [path, group] : group_by_path(path_, rows, batch, parcel.arena)) add(path, group);
  } else {
    add("", rows);
  }
  parcel.attachment = parts;
}

Status for_each_target(std::span<Message* const> messages,
                       FunctionRef<Status(std::span<Message* const>)> write) {
  while (!messages.empty()) {
    size_t count = 1;
    while (count < messages.size() && messages[count]->target == messages[0]->target) ++count;
    WEIR_TRY(write(messages.first(count)));
    messages = messages.subspan(count);
  }
  return {};
}

}  // namespace weir::connectors
