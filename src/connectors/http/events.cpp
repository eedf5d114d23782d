#include "connectors/http/events.hpp"

#include "base/byte_order_mark.hpp"
#include "base/text.hpp"
#include "formats/lines.hpp"

namespace weir::connectors {
namespace {

bool declares_lines(const http::Incoming& message) {
  const std::string type = to_lower(http::find(message.fields, "content-type").value_or(""));
  return type.contains("ndjson") || type.contains("jsonl");
}

// Each line end within a JSON document follows one of `{[,:` or comes before one of `}],:`, and none between
// two documents does. A vote keeps malformed input in its kind: one bad line among JSON lines costs only
// itself, and the pieces of a broken document are not taken for events.
bool is_one_document(std::string_view text) {
  constexpr int most_votes = 64;
  int lead = 0;
  for (int votes = 0; votes < most_votes; ++votes) {
    const size_t end = text.find('\n');
    if (end == std::string_view::npos) break;
    const char before = trim(text.substr(0, end)).back();
    text = trim(text.substr(end));
    lead += std::string_view("{[,:").contains(before) || std::string_view("}],:").contains(text[0]) ? 1 : -1;
  }
  return lead > 0;
}

}  // namespace

void for_each_event(const http::Incoming& message, const formats::MessageFormat& format,
                    FunctionRef<void(std::string_view, int64_t)> take) {
  std::string_view body = message.body.view();
  const bool json = format.content_type() == "application/json";
  if (!json && !format.content_type().starts_with("text/")) return take(body, 1);

  body = without_byte_order_mark(body);
  if (json && is_one_document(trim(body)) && !declares_lines(message)) return take(body, 1);
  for (int64_t number = 1; !body.empty(); ++number) {
    const std::string_view line = formats::take_line(body);
    if (!trim(line).empty()) take(line, number);
  }
}

}  // namespace weir::connectors
