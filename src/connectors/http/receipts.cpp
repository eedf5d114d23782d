#include "connectors/http/receipts.hpp"

#include <algorithm>
#include <ranges>

#include "record/json_writer.hpp"

namespace weir::connectors {
namespace {

constexpr size_t max_reasons = 100;

std::string as_json(std::string_view text) { return to_json(Value::string_or_bytes(redact(text))); }

http::Reply verdict(const Receipt& receipt, std::span<const Rejection> rejections) {
  if (rejections.empty()) return {.body = fmt::format("{{\"accepted\":{}}}\n", receipt.events)};
  std::string errors;
  for (const Rejection& rejection : std::views::take(rejections, max_reasons)) {
    errors += fmt::format(R"({}{{"line":{},"component":{},"reason":{}{}}})", errors.empty() ? "" : ",",
                          rejection.position - receipt.before, as_json(rejection.component),
                          as_json(rejection.reason),
                          rejection.code.empty() ? "" : ",\"code\":" + as_json(rejection.code));
  }
  return {.status = 400,
          .body = fmt::format("{{\"accepted\":{},\"rejected\":{},\"errors\":[{}]}}\n",
                              receipt.events - rejections.size(), rejections.size(), errors)};
}

}  // namespace

void answer_senders(http::Server& server, std::span<const Receipt> receipts, std::string_view origin,
                    Outcome outcome, Results* results) {
  // One rejection for each of our events, in order; an event that fans out can be rejected many times.
  std::vector<Rejection>& rejections = outcome.rejections;
  std::erase_if(rejections, [&](const Rejection& rejection) { return rejection.origin != origin; });
  std::ranges::stable_sort(rejections, {}, &Rejection::position);
  rejections.erase(std::ranges::unique(rejections, {}, &Rejection::position).begin(), rejections.end());

  const auto after = [&](int64_t position) {
    return std::ranges::upper_bound(rejections, position, {}, &Rejection::position);
  };
  for (const Receipt& receipt : receipts) {
    const std::span<const Rejection> own(after(receipt.before), after(receipt.last));
    std::string lines = results != nullptr ? results->take(receipt.before, receipt.last) : "";
    if (!outcome.settled) {
      server.reply(receipt.ticket, http::Reply::error(503, "the events were not delivered; send them again"));
    } else if (results != nullptr && own.empty()) {
      server.reply(receipt.ticket, {.body = lines.empty() ? "null\n" : std::move(lines)});
    } else {
      server.reply(receipt.ticket, verdict(receipt, own));
    }
  }
}

}  // namespace weir::connectors
