#include "connectors/twins/twin_source.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>

#include "config/expression.hpp"
#include "connectors/twins/stamped.hpp"
#include "record/json_writer.hpp"
#include "record/relay.hpp"

namespace weir::connectors {
namespace {

class PollingSource final : public Relay {
 public:
  PollingSource(OpenScan open_scan, const Context& context)
      : open_scan_(std::move(open_scan)),
        context_(context),
        resolution_(context.metrics.gauge(twin_resolution_metric)) {
    resolution_.set(to_milliseconds(twin_poll_interval));
  }

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    inlet_ = &inlet;
    for (Instant last_started = context_.clock.now();;) {
      const Instant started = context_.clock.now();
      const Status scanned = scan(stop);
      const Instant ended = context_.clock.now();
      if (stop.stop_requested()) return {};
      if (scanned) {
        boost::unordered::erase_if(sightings_, [](const auto& entry) { return entry.second.now == 0; });
        const Instant since = std::exchange(last_started, started);
        resolution_.set(std::max(resolution_.value(), to_milliseconds(ended - since)));
        if (std::exchange(first_look_, false)) inlet.ready();
      } else if (first_look_) {
        return scanned;
      } else {
        inlet.report(scanned.error());
      }
      if (!sleep_for(std::max<Duration>(twin_poll_interval, ended - started), stop)) return {};
    }
  }

 private:
  // How many equal rows there are. Only a table without a key can have several.
  struct Sightings {
    uint32_t known = 0;
    uint32_t now = 0;
  };

  Status scan(const std::stop_token& stop) {
    for (auto& entry : sightings_) entry.second.now = 0;
    const std::unique_ptr<Source> source = WEIR_TRY(open_scan_());
    WEIR_TRY(source->run(*this, stop));
    return source->close(stop);
  }

  void ready() override {}

  void push(Batch batch) override {
    if (batch.decode) std::exchange(batch.decode, nullptr)(batch);
    lift_stamps(batch, context_.lane);
    std::erase_if(batch.rows, [&](const Row& row) { return !is_news(row); });
    std::erase_if(batch.refusals, [&](const Refusal& refusal) { return !is_news(refusal.row); });
    if (!batch.rows.empty() || !batch.refusals.empty()) inlet_->push(std::move(batch));
  }

  bool is_news(const Row& row) {
    const Envelope& envelope = *row.envelope;
    text_.clear();
    text_.append(envelope.key.value_or(""));
    for (const std::string_view name : stamp_members) {
      const Header* stamp = envelope.header(name);
      text_.push_back('\0');
      if (stamp != nullptr) text_.append(stamp->value.value_or(""));
    }
    write_json(row.body, text_, config::fresh_scratch());

    Sightings& seen = sightings_[std::hash<std::string_view>()(text_.view())];
    if (envelope.key && seen.now > 0) return false;  // a scan may give a key twice
    if (++seen.now <= seen.known) return false;
    seen.known = seen.now;
    return !first_look_ || test_run_of(envelope).has_value();
  }

  OpenScan open_scan_;
  const Context& context_;
  metrics::Gauge& resolution_;
  bool first_look_ = true;
  boost::unordered_flat_map<uint64_t, Sightings> sightings_;
  Buffer text_;
};

}  // namespace

std::unique_ptr<Source> lifting_stamps(std::unique_ptr<Source> source, const Lane& lane) {
  return std::make_unique<Reworked>(std::move(source), [lane](Batch& batch) { lift_stamps(batch, lane); });
}

std::unique_ptr<Source> polling_twin(OpenScan open_scan, const Context& context) {
  return std::make_unique<PollingSource>(std::move(open_scan), context);
}

}  // namespace weir::connectors
