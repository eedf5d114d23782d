#include "connectors/http/target.hpp"

#include <algorithm>

#include "clients/http/uri.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

Result<std::string> text_of(Value value, Arena& scratch) {
  if (value.is(Kind::string)) return std::string(value.content(scratch));
  if (value.is(Kind::number) || value.is(Kind::boolean)) return to_json(value);
  return bad_record("a part of a URL must be a string, number or boolean, but one is {}",
                    kind_name(value.kind()));
}

std::span<const Value> one_or_many(const Value& value, Arena& scratch) {
  return value.is(Kind::array) ? value.elements(scratch) : std::span(&value, 1);
}

Status append_parameters(Value query, Arena& scratch, std::string& target) {
  if (!query.is(Kind::object))
    return bad_record("the query must be an object, but is {}", kind_name(query.kind()));
  for (const Member& parameter : query.members(scratch)) {
    for (const Value value : one_or_many(parameter.value, scratch)) {
      if (value.is(Kind::null)) continue;
      const std::string text = WEIR_TRY(text_of(value, scratch));
      target += fmt::format("{}{}={}", target.contains('?') ? '&' : '?',
                            http::percent_encode(parameter.name()), http::percent_encode(text));
    }
  }
  return {};
}

}  // namespace

void Target::declare(config::Options& options) {
  options.add(
      "path", path_,
      "A segment to add to the URL's path, or an array of them, such as `[.user, \"orders\"]`. Each is "
      "percent-encoded, slashes too.");
  options.add(
      "query", query_,
      "An object of parameters to add to the URL's query. An array repeats its name; null leaves it out.");
}

Status Target::prepare(const config::Url& url) {
  if (path_.source().starts_with('"') && path_.source().contains('/')) {
    return url.node.error(
        R"(a slash in path's string would be sent as %2F; give an array of segments, as in ["users", .id])");
  }
  literal_ = http::target_of(url.text);
  return {};
}

Result<std::string_view> Target::of(const Row& row, Arena& scratch, Arena& arena) const {
  if (!path_ && !query_) return literal_;
  const size_t mark = std::min(literal_.size(), literal_.find('?'));
  std::string target = literal_.substr(0, mark);
  if (path_) WEIR_TRY(append_path(row, scratch, target));
  target.append(literal_, mark);
  if (query_) WEIR_TRY(append_query(row, scratch, target));
  return arena.copy(target);
}

Status Target::append_path(const Row& row, Arena& scratch, std::string& target) const {
  const Value path = WEIR_TRY(path_.single(row, scratch));
  const std::span segments = one_or_many(path, scratch);
  if (segments.empty()) return bad_record("the path has no segment");
  for (const Value segment : segments) {
    if (!target.ends_with('/')) target += '/';
    const std::string text = WEIR_TRY(text_of(segment, scratch));
    target += WEIR_TRY(http::path_segment(text));
  }
  return {};
}

Status Target::append_query(const Row& row, Arena& scratch, std::string& target) const {
  const Value query = WEIR_TRY(query_.single(row, scratch));
  return append_parameters(query, scratch, target);
}

Result<std::string_view> recorded_target(Value request, Arena& scratch) {
  const std::string_view path = request.get("path", scratch).text(scratch);
  if (!path.starts_with('/')) return bad_record("its recorded path does not start with a slash");
  const Value query = request.get("query", scratch);
  const std::string_view text = query.is(Kind::string) ? query.text(scratch) : "";
  std::string target = http::target_of(fmt::format("http://host{}{}{}", path, text.empty() ? "" : "?", text));
  if (query.is(Kind::object)) WEIR_TRY(append_parameters(query, scratch, target));
  return scratch.copy(target);
}

}  // namespace weir::connectors
