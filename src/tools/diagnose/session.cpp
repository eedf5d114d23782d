#include "tools/diagnose/session.hpp"

#include <algorithm>

#include "tools/diagnose/intake.hpp"

namespace weir::tools::diagnose {
namespace {

using pipeline::Pipeline;

Result<bool> have_ended(const std::vector<std::unique_ptr<Pipeline>>& pipelines) {
  bool all = true;
  for (const auto& each : pipelines) {
    const bool ended = each->ended();
    if (ended) WEIR_TRY(each->wait());
    all &= ended;
  }
  return all;
}

// Files are read to their end before any call, so that a call is judged with all that is known. A listener
// must be ready before senders are told to start. A target that is down must not hold the calls up.
bool may_follow(const std::unique_ptr<Pipeline>& earlier) {
  const config::SourceSpec& source = *earlier->definition().source.spec;
  return earlier->ended() || (!source.bounded() && (!source.answers_senders() || earlier->is_ready()));
}

}  // namespace

Session::Session(const Settings& settings, const pipeline::Services& services, state::Store& store,
                 IncidentKeeper::Announce show, std::function<void()> wake)
    : settings_(settings),
      services_(services),
      wake_(std::move(wake)),
      analyser_(settings),
      keeper_(settings, analyser_, store, std::move(show), std::bind_front(&Session::send, this)) {}

Status Session::open_inputs(Signal signal, Pipelines& pipelines) {
  for (const Input& input : settings_.inputs(signal)) {
    // One OTLP listener takes all three signals, however often it is named.
    const config::Url& url = input.source.spec->url;
    if (url.scheme.starts_with("otlp") && !listeners_.insert(url.hosts).second) continue;
    auto definition = std::make_shared<pipeline::Definition>(intake(input, signal, settings_, analyser_));
    pipelines.push_back(WEIR_TRY(Pipeline::open(std::move(definition), services_)));
  }
  return {};
}

Status Session::open() {
  WEIR_TRY(open_inputs(Signal::traces, calls_));
  WEIR_TRY(open_inputs(Signal::metrics, context_));
  WEIR_TRY(open_inputs(Signal::logs, context_));
  if (settings_.to.empty()) return {};
  feed_ = std::make_shared<IncidentFeed>(!settings_.is_live());
  const auto definition = std::make_shared<pipeline::Definition>();
  definition->source = {feed_};
  definition->sinks = settings_.to;
  definition->unmatched_are_filtered = true;
  definition->stops_when_failing = false;
  WEIR_TRY(definition->complete(settings_.to.front().spec->url.node));
  sinks_.push_back(WEIR_TRY(Pipeline::open(definition, services_)));
  return {};
}

void Session::start(Pipelines& pipelines) {
  for (const auto& each : pipelines) each->start(wake_);
}

void Session::send(const Diagnosis& diagnosis, const IncidentLabel& incident) {
  if (feed_ != nullptr) feed_->send(incident.id, as_json(diagnosis, incident));
}

void Session::drain() {
  draining_ = true;
  for (const Pipelines* pipelines : {&calls_, &context_}) {
    for (const auto& each : *pipelines) each->drain();
  }
}

Result<bool> Session::advance() {
  if (phase_ == Phase::opened) {
    start(context_);
    start(sinks_);
    phase_ = Phase::context;
  }
  const bool context_ended = WEIR_TRY(have_ended(context_));
  const bool all_sent = WEIR_TRY(have_ended(sinks_));
  if (phase_ == Phase::context && std::ranges::all_of(context_, may_follow)) {
    start(calls_);
    phase_ = Phase::calls;
  }
  if (phase_ != Phase::calls) return phase_ == Phase::sending && all_sent;

  if (!WEIR_TRY(have_ended(calls_))) {
    if (settings_.is_live()) keeper_.update();
    return false;
  }
  drain();
  if (!context_ended) return false;
  keeper_.finish();
  if (feed_ != nullptr) feed_->end();
  phase_ = Phase::sending;
  return all_sent;
}

}  // namespace weir::tools::diagnose
