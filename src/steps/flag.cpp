#include <algorithm>

#include "base/log.hpp"
#include "config/registry.hpp"
#include "flags/live_flags.hpp"
#include "steps/hosted.hpp"
#include "steps/variables.hpp"
#include "steps/variant_tally.hpp"

namespace weir::steps {
namespace {

struct Comparison {
  std::string variant = "both";
  std::string copy = "new";
  std::string run;

  void declare(config::Options& options) {
    options.add("run", run, "The test run that the copies belong to. Open it with `weir lane open`.")
        .required();
    options.add("variant", variant, "Records of this variant go on as the step's `default`, and are copied.");
    options.add("copy", copy, "The variant that the copies have.");
  }
};

struct Settings {
  std::string flag;
  config::Expression key;
  config::Expression context;
  std::string safe_variant;
  std::string variable = "variant";
  std::optional<std::filesystem::path> file;
  std::optional<Comparison> compare;
};

// One version of the flag. The meters are those of its variants, and last that of the step's default.
struct View {
  std::shared_ptr<const flags::FlagSet> flags;
  const flags::Flag* flag = nullptr;
  std::vector<VariantMeter> meters;
  size_t compared = SIZE_MAX;

  size_t safe() const { return meters.size() - 1; }
};

// Gives rows a variable of one value. Rows that shared an envelope go on sharing one.
class Marker {
 public:
  const Envelope* mark(const Envelope* envelope, std::string_view variable, std::string_view value,
                       Arena& arena) {
    if (std::exchange(original_, envelope) == envelope) [[likely]]
      return marked_;
    if (!value_.present()) value_ = Value::string(arena.copy(value)).stable();
    marked_ = arena.make(*envelope);
    set_variable(*marked_, variable, value_, arena);
    return marked_;
  }

 private:
  Value value_;
  const Envelope* original_ = nullptr;
  Envelope* marked_ = nullptr;
};

class FlagStep final : public PureStep {
 public:
  FlagStep(const Settings& settings, const Context& context, std::unique_ptr<flags::LiveFlags> live,
           Hosting hosting)
      : settings_(settings),
        context_(context),
        live_(std::move(live)),
        hosting_(std::move(hosting)),
        view_(make_view(known_flags())) {}

  void apply(Batch& batch) const override {
    const std::shared_ptr<const View> view = current_view();
    // A finite run acknowledges only at its end, and a test lane's metrics do not outlast it.
    VariantTally tally({view, &view->meters},
                       context_.lane.is_production() && context_.publishing == Publishing::as_it_goes);
    std::vector<Marker> markers(view->meters.size());
    std::vector<Row> copies;
    auto kept = batch.rows.begin();
    for (const Row& row : batch.rows) {
      Result<size_t> variant = choose(row, *view);
      if (!variant) [[unlikely]] {
        batch.refuse(row, std::move(variant.error().message));
        continue;
      }
      if (*variant == view->compared) {
        copies.push_back(row);
        variant = view->safe();
      }
      tally.add(*row.record, *variant);
      *kept++ = {row.body, row.record,
                 markers[*variant].mark(row.envelope, settings_.variable, view->meters[*variant].name,
                                        batch.arena())};
    }
    batch.rows.erase(kept, batch.rows.end());
    std::move(tally).finish(batch.ack, context_.clock);
    send_copies(std::move(copies), batch);
  }

 private:
  std::shared_ptr<const flags::FlagSet> known_flags() const { return live_ ? live_->current() : nullptr; }

  std::shared_ptr<const View> current_view() const {
    std::shared_ptr<const View> view = view_;
    if (auto known = known_flags(); known != view->flags) view_ = view = make_view(std::move(known));
    return view;
  }

  std::shared_ptr<const View> make_view(std::shared_ptr<const flags::FlagSet> known) const {
    auto view = std::make_shared<View>(std::move(known));
    const metrics::Scope metrics = context_.metrics.with("flag", settings_.flag);
    const auto flag = view->flags ? view->flags->require(settings_.flag, live_->place()) : nullptr;
    if (!flag) warn(flag.error().message);
    view->flag = flag.value_or(nullptr);
    for (const flags::Variant& variant :
         view->flag ? view->flag->variants : std::span<const flags::Variant>()) {
      if (settings_.compare && variant.name == settings_.compare->variant)
        view->compared = view->meters.size();
      view->meters.emplace_back(metrics, std::string(variant.name));
    }
    view->meters.emplace_back(metrics, settings_.safe_variant);
    return view;
  }

  Result<size_t> choose(const Row& row, const View& view) const {
    if (!row.body.present() && !settings_.key.reads_envelope()) [[unlikely]]
      return bad_record("a tombstone has no fields to take the flag's key from; use $key, or filter it out");
    Arena& scratch = config::fresh_scratch();
    const auto key = WEIR_TRY(settings_.key.text(row, scratch));
    const Value context = settings_.context ? WEIR_TRY(settings_.context.single(row, scratch)) : row.body;
    if (view.flag == nullptr) return view.safe();
    const flags::Evaluation evaluation = view.flag->evaluate(key, context, scratch);
    if (evaluation.variant != nullptr) [[likely]]
      return evaluation.variant - view.flag->variants.data();
    if (evaluation.reason == flags::Reason::error) warn(evaluation.problem);
    return view.safe();
  }

  void send_copies(std::vector<Row> rows, Batch& batch) const {
    if (rows.empty() || !settings_.compare || !hosting_.send_to_test_lane) return;
    Batch copies = batch.split(std::move(rows));
    copies.lane = Lane::test(settings_.compare->run);
    copies.keep_alive(nullptr, batch.bytes());  // it pins the whole of the batch
    Marker marker;
    for (Row& row : copies.rows)
      row.envelope = marker.mark(row.envelope, settings_.variable, settings_.compare->copy, copies.arena());
    hosting_.send_to_test_lane(std::move(copies));
  }

  void warn(std::string_view problem) const {
    if (!throttle_.allows()) return;
    log::warning("{}: {} gives its default, \"{}\": {}", context_.pipeline, context_.component,
                 settings_.safe_variant, problem);
  }

  const Settings& settings_;
  const Context& context_;
  const std::unique_ptr<flags::LiveFlags> live_;  // null with neither a file nor a store
  const Hosting hosting_;
  mutable log::Throttle throttle_;
  mutable std::atomic<std::shared_ptr<const View>> view_;
};

class FlagSpec final : public HostedSpec {
 public:
  void declare(config::Options& options) override {
    options.add("name", settings_.flag, "The flag.").required();
    options
        .add("key", settings_.key,
             "The `targetingKey`, such as `.customer` or `$key`. Records with one key get one variant. A "
             "number counts as its digits; null is in no percentage.")
        .required();
    options
        .add("default", settings_.safe_variant,
             "The safe variant, for when the flag is disabled, missing or faulty, or has never been read.")
        .required();
    options.add("context", settings_.context, "What the flag's rules read. The default is the record.");
    options.add("as", settings_.variable, "The variable that takes the variant's name.");
    options.add("file", settings_.file, "A flagd file to follow, instead of the state store.");
    options.add(
        "compare", settings_.compare,
        "Sends copies of one variant's records on through a test lane, which needs `test_lane: true`.");
  }

  Status prepare(const config::Node& node, config::Scope& scope) override {
    if (settings_.flag.starts_with(flags::kill_switch_prefix))
      return node.error("a pipeline obeys kill switches by itself; name a flag of your own");
    return declare_variable(settings_.variable, node, scope);
  }

  Result<Step> open_hosted(const Context& context, Hosting hosting) const override {
    std::unique_ptr<flags::Storage> storage;
    if (settings_.file) {
      storage = flags::storage_in(*settings_.file);
      WEIR_TRY(storage->load());
    } else if (hosting.store != nullptr) {
      storage = flags::storage_in(*hosting.store);
    }
    auto live = storage ? std::make_unique<flags::LiveFlags>(std::move(storage)) : nullptr;
    return std::make_shared<const FlagStep>(settings_, context, std::move(live), std::move(hosting));
  }

 private:
  Settings settings_;
};

const bool registered = config::Registry<config::StepSpec>::add<FlagSpec>(
    {"flag"},
    "Sets `$variant` to the variant that a flag gives to the record's key, for later steps and the sinks' "
    "`when`. It follows changes to the flag; while they cannot be read, the last known flag holds.");

}  // namespace
}  // namespace weir::steps
