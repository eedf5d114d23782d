#include "tools/record/sample.hpp"

#include <algorithm>
#include <ranges>

#include "base/log.hpp"
#include "clients/http/fields.hpp"
#include "clients/http/uri.hpp"
#include "pipeline/recording.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"

namespace weir::tools::record {

Sample::Sample(const Job& job)
    : job_(job), reservoir_(job.count, job.seed.value_or(std::random_device()())) {}

void Sample::offer(Batch& batch) {
  pipeline::restore_recordings(batch);
  for (const Refusal& refusal : batch.refusals) reject(refusal.row, refusal.reason);
  for (const Row& row : batch.rows) {
    if (test_run_of(*row.envelope)) continue;
    if (const Status offered = offer(row); !offered) reject(row, offered.error().message);
  }
}

Status Sample::offer(const Row& row) {
  thread_local std::vector<Value> bodies;
  bodies.clear();
  if (job_.map && row.body.present()) {
    Arena& scratch = config::fresh_scratch();
    WEIR_TRY(job_.map.run(row, scratch,
                          [&](Value body) { bodies.push_back(Keeper(scratch, scratch).keep(body)); }));
  } else {
    bodies.push_back(row.body);
  }
  for (const Value body : bodies) {
    const std::optional<size_t> slot = reservoir_.place();
    if (!slot) continue;
    if (*slot >= entries_.size()) entries_.resize(*slot + 1);
    entries_[*slot] = {reservoir_.seen(), WEIR_TRY(entry_for({body, row.record, row.envelope}))};
  }
  return {};
}

Result<std::string> Sample::entry_for(const Row& masked) const {
  Arena arena(jq::max_scratch_bytes);
  Envelope envelope = *masked.envelope;
  if (job_.key) envelope.key = WEIR_TRY(job_.key.text(masked, arena));
  std::vector<Header> headers(std::from_range, envelope.headers);
  std::erase_if(headers, [&](const Header& header) { return !keeps(header.name); });
  envelope.headers = headers;
  try {
    Value entry =
        without_credentials(pipeline::make_recording({masked.body, masked.record, &envelope}, arena), arena);
    if (job_.as_table) entry = WEIR_TRY(pipeline::as_table_row(entry, arena));
    return to_json(entry);
  } catch (const LimitExceeded& limit) {
    return bad_record("it {}", limit.what());
  }
}

bool Sample::keeps(std::string_view name) const {
  const auto lists = [&](const std::vector<std::string>& names) {
    return std::ranges::any_of(names,
                               [&](const std::string& one) { return equals_ignoring_case(one, name); });
  };
  return !lists(job_.drop_headers) && (lists(job_.keep_headers) || !http::names_a_credential(name));
}

// A log may give the query as an object, as text, or as the end of the path.
Value Sample::without_credentials(Value request, Arena& arena) const {
  const Value path = request.get("path", arena);
  if (!path.is(Kind::string)) return request;
  ObjectBuilder kept(arena);
  const auto add_text = [&](std::string_view query) {
    for (const auto& [name, value] : http::decode_query(query)) {
      if (keeps(name))
        kept.set(Value::string_or_bytes(arena.copy(name)), Value::string_or_bytes(arena.copy(value)));
    }
  };
  const std::string_view target = path.text(arena);
  if (target.contains('?')) add_text(target.substr(target.find('?') + 1));
  const Value query = request.get("query", arena);
  if (query.is(Kind::string)) add_text(query.text(arena));
  for (const Member& parameter : query.is(Kind::object) ? query.members(arena) : std::span<const Member>()) {
    if (keeps(parameter.name())) kept.set(parameter.key, parameter.value);
  }
  request =
      with_member(request, Value::string("path"), Value::string(target.substr(0, target.find('?'))), arena);
  return with_member(request, Value::string("query"), kept.finish(), arena);
}

void Sample::reject(const Row& row, std::string_view reason) {
  constexpr uint64_t most_reported = 10;
  if (rejected_++ < most_reported) log::warning("{} is left out: {}", describe(*row.record), reason);
}

std::vector<std::string> Sample::take() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.empty(); });
  std::ranges::sort(entries_);
  return {std::from_range, entries_ | std::views::values | std::views::as_rvalue};
}

}  // namespace weir::tools::record
