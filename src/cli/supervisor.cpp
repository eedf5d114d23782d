#include "cli/supervisor.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "cli/progress.hpp"
#include "state/run_watcher.hpp"

namespace weir::cli {

using namespace std::chrono_literals;

const pipeline::Workflow& Supervisor::run(pipeline::Definitions definitions) {
  open(definitions);
  while (true) {
    workflow_->start([this] { signals_.wake(); });
    if (services_.runs != nullptr) services_.runs->begin();
    std::optional<pipeline::Definitions> next = watch();
    if (!next) return *workflow_;
    if (open(*next)) {
      definitions = std::move(*next);
      if (on_reload) on_reload(definitions);
      log::info("reloaded");
    } else {
      log::error("the new files could not be started, so the old pipelines carry on");
      open(definitions);
    }
    handover_.reset();
  }
}

bool Supervisor::is_ready() const {
  const std::scoped_lock lock(mutex_);
  return workflow_ != nullptr && workflow_->is_ready();
}

// Returns whether every pipeline opened.
bool Supervisor::open(const pipeline::Definitions& definitions) {
  const auto replace = [&](std::unique_ptr<pipeline::Workflow> workflow) {
    const std::scoped_lock lock(mutex_);
    workflow_.swap(workflow);
  };
  replace(nullptr);  // first, since it may hold a port
  replace(std::make_unique<pipeline::Workflow>(definitions, services_));
  deadline_.reset();
  return std::ranges::none_of(workflow_->members(),
                              [](const auto& member) { return member.result.has_value(); });
}

// Waits for the workflow's end. Returns the definitions to go on with, if it was drained for a reload.
std::optional<pipeline::Definitions> Supervisor::watch() {
  Progress progress(services_.metrics);
  std::optional<pipeline::Definitions> next;
  bool stopping = false;
  while (!workflow_->collect()) {
    const Signals::Event event = signals_.wait(deadline_ ? 20ms : 250ms);
    const Instant now = services_.clock.now();
    if (event == Signals::Event::stop) {
      next.reset();
      handover_.reset();
      if (std::exchange(stopping, true)) {
        deadline_ = std::min(now, deadline_.value_or(now));
      } else {
        log::info("draining for up to {}; a second signal gives up at once", format_duration(drain_timeout_));
      }
    } else if (event == Signals::Event::reload && !stopping) {
      if (auto loaded = load_again()) next = std::move(loaded);
      if (next && !handover_) handover_.emplace();
    }
    if ((stopping || next) && !deadline_) {
      deadline_ = now + drain_timeout_;
      workflow_->drain();
    }
    enforce_deadline();
    progress.update(*workflow_);
  }
  return next;
}

std::optional<pipeline::Definitions> Supervisor::load_again() const {
  if (!load_) return std::nullopt;
  const auto is_finite = [](const auto& definition) { return definition->source.spec->bounded(); };
  for (const auto& member : workflow_->members()) {
    if (member.result || !is_finite(member.definition)) continue;
    log::warning("not reloading while {} is partway through a finite input", member.definition->name);
    return std::nullopt;
  }
  Result<pipeline::Definitions> loaded = load_();
  if (!loaded) {
    log::error("not reloading, so the old pipelines carry on: {}", loaded.error().message);
    return std::nullopt;
  }
  return std::move(*loaded);
}

void Supervisor::enforce_deadline() {
  const Instant now = services_.clock.now();
  if (!deadline_ || now < *deadline_) return;
  workflow_->abandon();
  // A thread can be stuck where nothing can cancel it, such as in a write to a full pipe.
  if (now < *deadline_ + 3s) return;
  log::error("stopped before everything was delivered; nothing unsent was acknowledged");
  std::_Exit(static_cast<int>(Exit::could_not_finish));
}

}  // namespace weir::cli
