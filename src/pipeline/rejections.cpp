#include "pipeline/rejections.hpp"

#include <map>

#include "formats/chunk_reader.hpp"
#include "pipeline/dead_letter.hpp"
#include "record/json_writer.hpp"
#include "record/keep.hpp"
#include "record/limits.hpp"

namespace weir::pipeline {
namespace {

void add_letter(Batch& letters, Value letter, const Record& record) {
  // With no key, so that a keyed store cannot let one letter replace another.
  const Origin* origin =
      letters.add_origin({record.origin->name, letters.arena().copy(record.origin->position_name)});
  letters.rows.push_back(letters.make_row(letter, {}, origin, record.position));
}

// No source would read it back. Escapes make a byte into six at most.
bool is_longer_than_a_record(Value letter, Arena& arena) {
  const size_t body_bytes = dead_letter_field(letter, "body", arena).size() +
                            dead_letter_field(letter, "body_base64", arena).size();
  if (body_bytes < max_record_bytes / 8) return false;
  Buffer json;
  write_json(letter, json, arena);
  return json.size() > max_record_bytes;
}

}  // namespace

Rejections::Rejections(const Definition& pipeline, const Services& services, Contexts& contexts, Lane lane,
                       Budget& budget, size_t account, Fail fail)
    : pipeline_(pipeline),
      services_(services),
      contexts_(contexts),
      lane_(std::move(lane)),
      budget_(budget),
      account_(account),
      fail_(std::move(fail)),
      default_endpoint_{services.dead_letters, std::string(dead_letters_name)} {}

Status Rejections::open() {
  const Context& context = contexts_.add(dead_letters_name);
  const auto failed = [this](Error error) { fail_(within(dead_letters_name, std::move(error)).error()); };
  const auto give_up = [failed](const std::vector<Refusal>& refusals, const Ack& ack, const Receipt&) {
    ack.share().fail();
    failed({ErrorKind::fatal, refusals.front().reason});
  };
  default_ = WEIR_TRY(Outlet::open(default_endpoint_, context, {give_up, failed}));
  if (pipeline_.dead_letters) {
    chosen_ = WEIR_TRY(Outlet::open(*pipeline_.dead_letters, context,
                                    {std::bind_front(&Rejections::fall_back, this), failed}));
    if (chosen_->leads_nowhere()) chosen_.reset();
  }
  return {};
}

void Rejections::reject(std::span<const Refusal> refusals, const Ack& ack, const Receipt& receipt) {
  const bool answered = pipeline_.source.spec->answers_senders();
  Batch letters;
  letters.lane = lane_;
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> counts;
  const int64_t now_ms = services_.clock.epoch_ms();
  for (const Refusal& refusal : refusals) {
    const Record& record = *refusal.row.record;
    // A code is a verdict on the record, and no sign that the pipeline is at fault.
    const bool flood = pipeline_.stops_when_failing && refusal.code.empty() &&
                       window_.fail(receipt.first_record + record.index);
    if (flood && !answered) {
      ack.share().fail();
      fail_(flood_error(refusal));
      return;
    }
    if (ack.awaited()) {
      ack.report({std::string(record.origin->name), record.position, refusal.component, refusal.code,
                  redact(refusal.reason)});
    }
    ++counts[{refusal.component, flood ? outcome::returned : outcome::dead_lettered}];
    if (!flood)
      add_letter(letters, make_dead_letter(refusal, pipeline_, lane_, now_ms, letters.arena()), record);
  }
  for (const auto& [labels, count] : counts)
    records_counter(contexts_.metrics_of(labels.first), labels.second).add(count);
  if (!pipeline_.name.empty() && throttle_.allows()) {
    const Refusal& first = refusals.front();
    log::warning("{}: {} rejected {}: {}", pipeline_.name, first.component, describe(*first.row.record),
                 abbreviate(redact(first.reason), 300));
  }
  post(chosen_ ? *chosen_ : *default_, std::move(letters), ack, receipt);
}

Error Rejections::flood_error(const Refusal& last) const {
  return fatal("stopped, because over {}% of the last {} failed; the last was {}, which {} rejected: {}",
               FailureWindow::most_failures * 100 / FailureWindow::span,
               counted(FailureWindow::span, "record"), describe(*last.row.record), last.component,
               abbreviate(redact(last.reason), 300))
      .error();
}

void Rejections::post(Outlet& outlet, Batch letters, const Ack& ack, const Receipt& receipt) {
  const auto held = std::make_shared<std::pair<Batch, Budget::Lease>>(std::move(letters), Budget::Lease());
  Batch& batch = held->first;
  held->second = Budget::Lease(budget_, account_, batch.bytes());
  std::erase_if(batch.rows, [&](const Row& row) {
    const bool too_long = &outlet != default_.get() && is_longer_than_a_record(row.body, batch.arena());
    if (too_long) batch.refuse(row, formats::oversized_reason());
    return too_long;
  });
  if (const config::Expression& when = outlet.endpoint().when) {
    std::erase_if(batch.rows, [&](const Row& row) {
      const bool wanted = when.test(row, config::fresh_scratch()).value_or(false);
      if (!wanted) batch.refuse(row, "its `when` does not allow the letter");
      return !wanted;
    });
  }
  std::vector<Addressed> parcels;
  batch.ack = ack.share();
  outlet.encode(batch.rows, batch, parcels);
  batch.ack.settle();
  if (!batch.refusals.empty()) {
    WEIR_ASSERT(&outlet != default_.get());
    fall_back(batch.refusals, ack, receipt);
  }
  send(std::move(parcels), held, ack, receipt, budget_, account_);
}

void Rejections::fall_back(std::span<const Refusal> refusals, const Ack& ack, const Receipt& receipt) {
  Batch letters;
  letters.lane = lane_;
  for (const auto& refusal : refusals) {
    add_letter(letters, make_constant(refusal.row.body, letters.arena()), *refusal.row.record);
  }
  if (throttle_.allows()) {
    log::warning("{}: {} did not take a letter, which goes to {} instead: {}", pipeline_.name,
                 dead_letters_name, services_.store_name, refusals.front().reason);
  }
  post(*default_, std::move(letters), ack, receipt);
}

bool Rejections::commit(bool complete, const std::stop_token& cancel) {
  return (!chosen_ || chosen_->commit(complete, cancel)) && default_->commit(complete, cancel);
}

void Rejections::stop() {
  if (chosen_) chosen_->stop();
  if (default_) default_->stop();
}

}  // namespace weir::pipeline
