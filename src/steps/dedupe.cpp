#include "base/log.hpp"
#include "config/component.hpp"
#include "config/registry.hpp"
#include "steps/grouping.hpp"
#include "steps/originals.hpp"
#include "steps/prefetch.hpp"

namespace weir::steps {
namespace {

constexpr metrics::Name crowded_metric{"weir_dedupe_forgotten_early_total",
                                       "Keys that a dedupe step forgot before their time, for lack of room."};

struct DedupeOptions {
  config::Expression key;
  Duration within = std::chrono::minutes(10);
  config::Expression time;
  size_t max_keys = 5'000'000;
};

class Dedupe final : public KeyedStep {
 public:
  Dedupe(const DedupeOptions& options, const Context& context)
      : options_(options),
        context_(context),
        crowded_out_(context.metrics.counter(crowded_metric)),
        originals_(std::make_shared<Originals>(
            Originals::Settings{.within_ms = std::max<int64_t>(1, to_milliseconds(options.within)),
                                .max_keys = options.max_keys,
                                .duplicates_wait = context.publishing == Publishing::as_it_goes})) {}

  void apply(Batch& batch, Instant now, Emit) override {
    const int64_t now_ms = to_milliseconds(now.time_since_epoch());
    marks_.clear();
    std::erase_if(batch.rows, [&](const Row& row) {
      prefetch_ahead(batch.rows, row);
      Result<Originals::Mark> mark = mark_of(row, now_ms);
      mark ? marks_.push_back(*mark) : batch.refuse(row, std::move(mark.error().message));
      return !mark;
    });
    // Records' own times may come in any order, so with those no key is ever known to be past its time.
    if (!options_.time) originals_->expire(now_ms);
    if (const size_t count = originals_->sift(batch, marks_); count > 0) report_crowding(count);
  }

  void revoke(std::string_view origin) override { originals_->revoke(origin); }

 private:
  Result<Originals::Mark> mark_of(const Row& row, int64_t now_ms) {
    if (!row.body.present()) return {};
    key_.clear();
    WEIR_TRY(write_key(options_.key, row, key_));
    if (key_.view() == "null") return {};
    return Originals::Mark{Digest::of(key_.view()),
                           options_.time ? WEIR_TRY(event_time_ms(options_.time, row)) : now_ms};
  }

  void report_crowding(size_t count) {
    crowded_out_.add(count);
    if (!throttle_.allows()) return;
    log::warning("{}: {} holds {} and forgets the oldest early, so their duplicates pass; raise max_keys",
                 context_.pipeline, context_.component, counted(options_.max_keys, "key"));
  }

  const DedupeOptions& options_;
  const Context& context_;
  metrics::Counter& crowded_out_;
  log::Throttle throttle_;
  std::shared_ptr<Originals> originals_;
  std::vector<Originals::Mark> marks_;
  Buffer key_;
};

class DedupeSpec final : public config::StepSpec {
 public:
  void declare(config::Options& options) override {
    options
        .add("key", options_.key,
             "Records with equal keys are duplicates. One whose key is null always passes.")
        .required();
    options.add("within", options_.within, "How long after a key's first record further ones are dropped.");
    options.add(
        "time", options_.time,
        "The record's own time, as epoch milliseconds or ISO 8601 text. Without it, `within` is measured "
        "on the clock, which stands still in a finite run.");
    options
        .add("max_keys", options_.max_keys,
             "The most keys remembered, at about 50 bytes each. Past it the oldest are forgotten, with a "
             "warning.")
        .at_least(1);
  }
  std::string_view shorthand() const override { return "key"; }

  Status prepare(const config::Node& node, config::Scope&) override {
    if (options_.max_keys <= SeenKeys::max_size) return {};
    return node.error("max_keys can be at most {}", SeenKeys::max_size);
  }

  Result<Step> open(const Context& context) const override {
    return std::make_unique<Dedupe>(options_, context);
  }

 private:
  DedupeOptions options_;
};

const bool registered = config::Registry<config::StepSpec>::add<DedupeSpec>(
    {"dedupe"},
    "Passes the first record of each key and drops the others. A duplicate is not acknowledged before its "
    "original, and a key whose original failed or was rejected is forgotten. Tombstones pass.");

}  // namespace
}  // namespace weir::steps
