#include <algorithm>

#include "pipeline/observer.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/stamps.hpp"
#include "state/outcomes.hpp"
#include "tools/mirror/outcome_book.hpp"
#include "tools/mirror/publisher.hpp"
#include "tools/mirror/shell.hpp"

namespace weir::tools::mirror {
namespace {

using namespace std::chrono_literals;

// A consumer that has answered none of this many events is taken to be absent.
constexpr uint64_t most_unanswered = 60;

class DeployedSide final : public Side {
 public:
  DeployedSide(const Deployment& deployment, const SideContext& context)
      : deployment_(deployment), context_(context), publisher_(deployment, context) {}

  Status open() {
    if (deployment_.outcomes) {
      const auto& source = deployment_.outcomes->spec;
      observer_ = WEIR_TRY(pipeline::Observer::start(source, context_.services, context_.lane, "outcomes",
                                                     std::bind_front(&DeployedSide::observe, this)));
      if (observer_ == nullptr)
        return fatal("{} has no twin; to read it itself, add `direct: true`", source->url.shown);
      WEIR_TRY(observer_->await_ready(30s, context_.cancel));
    }
    return publisher_.open();
  }

  Result<Handlings> replay(const Replay& replay, const std::stop_token& cancel) override {
    if (!std::exchange(switched_on_, true)) WEIR_TRY(run_switch("switch_on", deployment_.switch_on));
    WEIR_TRY(book_.expect(WEIR_TRY(ids_of(replay)), replay));
    WEIR_TRY(publisher_.publish(replay, cancel));
    WEIR_TRY(await_outcomes(cancel));
    Handlings handlings = book_.close();
    sent_ += handlings.size();
    heard_ |= std::ranges::any_of(handlings, [](const auto& handling) { return handling.answers > 0; });
    if (heard_ || sent_ < most_unanswered) return handlings;
    return fatal(
        "no outcome came for any of its first {} events; is an instance running with the affinity \"{}\"{}?",
        sent_, deployment_.affinity,
        deployment_.outcomes ? ", and does each outcome's id name its event" : ", on this state store");
  }

  std::vector<uint64_t> take_late() override { return book_.take_late(); }

  Status close() override {
    return std::exchange(switched_on_, false) ? run_switch("switch_off", deployment_.switch_off) : Status();
  }

 private:
  Status run_switch(std::string_view name, const std::string& command) const {
    if (command.empty()) return {};
    const Status ran =
        run_shell(command, deployment_.folder,
                  {"WEIR_RUN=" + context_.lane.run(), "WEIR_AFFINITY=" + deployment_.affinity});
    return ran ? ran : fatal("{} failed: {}", name, ran.error().message);
  }

  Result<std::vector<std::string>> ids_of(const Replay& replay) const {
    std::vector<std::string> ids;
    for (const Row& event : replay.events) {
      if (!deployment_.id) {
        ids.push_back(std::to_string(replay.first_sequence + ids.size()));
        continue;
      }
      const auto id = deployment_.id.text(event, config::fresh_scratch());
      if (!id || !*id)
        return fatal("{} has no id: {}", describe(*event.record), id ? "it is null" : id.error().message);
      ids.emplace_back(**id);
    }
    return ids;
  }

  Status await_outcomes(const std::stop_token& cancel) {
    for (const Instant sent = Clock::system().now(); sleep_for(5ms, cancel);) {
      WEIR_TRY(observer_ == nullptr ? collect_reported() : check_observer());
      const auto [complete, last_news] = book_.progress();
      if (Clock::system().now() - std::max(sent, last_news) >
          (complete ? deployment_.settle : deployment_.wait))
        return {};
    }
    return fatal("interrupted");
  }

  Status collect_reported() {
    for (const std::string& list :
         WEIR_TRY(state::take_outcomes(context_.store, context_.lane.run(), deployment_.affinity))) {
      Arena arena;
      for (const Value outcome : WEIR_TRY(parse_json(list, arena)).elements(arena))
        WEIR_TRY(book_.add(outcome, std::nullopt, arena));
    }
    return {};
  }

  Status check_observer() {
    if (observer_->ended()) {
      WEIR_TRY(observer_->stop());
      return fatal("the source of its outcomes has ended");
    }
    const std::scoped_lock lock(mutex_);
    return observed_;
  }

  // A shared log or topic holds much that is no outcome, so a record on which the map fails is only logged.
  void observe(Batch& batch) {
    for (Row row : batch.rows) {
      Arena& scratch = config::fresh_scratch();
      if (!is_ours(row, scratch)) continue;
      const Header* sequence = deployment_.id ? nullptr : row.envelope->header(test_sequence_header);
      const auto add = [&](Value outcome) {
        Status added = book_.add(outcome, sequence == nullptr ? std::nullopt : sequence->value, scratch);
        if (added) return;
        const std::scoped_lock lock(mutex_);
        observed_ = std::move(added);
      };
      if (!deployment_.outcomes->map) {
        add(as_output(row, scratch));
      } else if (const Status ran = deployment_.outcomes->map.run(row, scratch, add);
                 !ran && throttle_.allows()) {
        log::warning("{}: the map of outcomes failed on {}: {}", context_.name, describe(*row.record),
                     ran.error().message);
      }
    }
  }

  // Also takes the affinity out, since it differs between the sides.
  bool is_ours(Row& row, Arena& scratch) const {
    if (const auto run = test_run_of(*row.envelope); run && *run != context_.lane.run()) return false;
    const Header* header = row.envelope->header(deployment_.affinity_header);
    if (header != nullptr && header->value != deployment_.affinity) return false;
    if (!deployment_.affinity_field || !row.body.is(Kind::object)) return true;
    const Value field = row.body.get(*deployment_.affinity_field, scratch);
    if (!field.is(Kind::string)) return true;
    row.body = without_member(row.body, *deployment_.affinity_field, scratch);
    return field.text(scratch) == deployment_.affinity;
  }

  Value as_output(const Row& row, Arena& scratch) const {
    ObjectBuilder outcome(scratch);
    outcome.set("sink", Value::string(""));
    if (row.body.present()) outcome.set("output", row.body);
    if (row.envelope->key) outcome.set("key", Value::string_or_bytes(*row.envelope->key));
    outcome.set("headers", without_member(pipeline::headers_object(row.envelope->headers, scratch),
                                          to_lower(deployment_.affinity_header), scratch));
    return outcome.finish();
  }

  const Deployment& deployment_;
  const SideContext context_;
  Publisher publisher_;
  OutcomeBook book_;
  bool switched_on_ = false;
  bool heard_ = false;
  uint64_t sent_ = 0;
  log::Throttle throttle_;
  std::mutex mutex_;  // for the next one
  Status observed_;
  std::unique_ptr<pipeline::Observer> observer_;  // null if the consumer is weir
};

}  // namespace

Result<std::unique_ptr<Side>> Deployment::open(const SideContext& context) const {
  auto side = std::make_unique<DeployedSide>(*this, context);
  WEIR_TRY(side->open());
  return side;
}

}  // namespace weir::tools::mirror
