#include "pipeline/observer.hpp"

#include "base/backoff.hpp"

namespace weir::pipeline {
namespace {

Services without_positions(Services services) {
  services.positions = nullptr;
  return services;
}

}  // namespace

Result<std::shared_ptr<const config::SourceSpec>> parse_observed(const config::Node& endpoint,
                                                                 config::Scope& scope) {
  config::Node harmless = endpoint;
  for (const char* option : {"group", "commit", "archive", "reports", "request_log"})
    harmless = harmless.without(option);
  config::SourceEndpoint source;
  WEIR_TRY(config::OptionType<config::SourceEndpoint>::parse(harmless, scope, source));
  return source.spec;
}

config::Node with_option(const config::Node& endpoint, const char* name, const char* value) {
  const auto word = [](const char* text) { return config::scalar_argument("option", text); };
  config::Node changed = endpoint.without(name);
  if (endpoint.type != config::Node::Type::map) changed.entries = {{word("url"), endpoint}};
  changed.type = config::Node::Type::map;
  changed.entries.push_back({word(name), word(value)});
  return changed;
}

// A source that no pipeline owns commits nothing, which is why the contexts name none.
Observer::Observer(std::shared_ptr<const config::SourceSpec> spec, const Services& services, const Lane& lane,
                   std::string_view name, Listener listener)
    : spec_(std::move(spec)),
      listener_(std::move(listener)),
      services_(without_positions(services)),
      contexts_(services_, "", lane, Publishing::as_it_goes),
      context_(contexts_.add(name)),
      errors_(context_) {}

Result<std::unique_ptr<Observer>> Observer::start(std::shared_ptr<const config::SourceSpec> spec,
                                                  const Services& services, const Lane& lane,
                                                  std::string_view name, Listener listener,
                                                  Workers* helpers) {
  auto observer = std::make_unique<Observer>(std::move(spec), services, lane, name, std::move(listener));
  Observer& self = *observer;
  self.helpers_ = helpers;
  self.source_ =
      WEIR_TRY(lane.is_production() ? self.spec_->open(self.context_) : self.spec_->open_twin(self.context_));
  if (self.source_ == nullptr) return nullptr;
  self.thread_ = std::jthread([&self](const std::stop_token& destroyed) {
    pthread_setname_np(pthread_self(), "weir-observer");
    const std::stop_callback on_destruction(destroyed, [&] { self.stop_.request_stop(); });
    self.result_ = self.read();
    while (self.lent_ > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
    std::ignore = self.source_->close(self.stop_.get_token());  // it has nothing to commit
    self.ended_ = true;
  });
  return observer;
}

Status Observer::read() {
  const std::stop_token stop = stop_.get_token();
  for (Backoff backoff;;) {
    Status status;
    try {
      status = source_->run(*this, stop);
    } catch (const std::exception& error) {
      status = fatal("{}", error.what());
    }
    if (status || status.error().kind != ErrorKind::unavailable) return status;
    if (stop.stop_requested()) return {};
    report(status.error());
    if (!sleep_for(backoff.next(), stop)) return {};
  }
}

void Observer::push(Batch batch) {
  ready_ = true;
  ++batch_count_;
  // When the helpers are busy the source's thread does the work, which holds the source back.
  if (helpers_ == nullptr || lent_ >= 2 * helpers_->size()) {
    show(std::move(batch));
    return;
  }
  ++lent_;
  helpers_->post([this, batch = std::move(batch)] mutable {
    show(std::move(batch));
    --lent_;
  });
}

void Observer::show(Batch batch) {
  if (batch.decode) std::exchange(batch.decode, nullptr)(batch);
  {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (helpers_ == nullptr) lock.lock();
    listener_(batch);
  }
  batch.ack.settle();
}

void Observer::report(const Error& error) {
  ++error_count_;
  errors_.report(error);
  const std::scoped_lock lock(mutex_);
  last_error_ = error.message;
}

Status Observer::await_ready(Duration timeout, const std::stop_token& cancel) {
  const Instant deadline = services_.clock.now() + timeout;
  while (!ready_ && !ended_) {
    if (services_.clock.now() < deadline && sleep_for(std::chrono::milliseconds(5), cancel)) continue;
    const std::scoped_lock lock(mutex_);
    return fatal("cannot read {}: {}", spec_->url.shown, last_error_.empty() ? "no answer yet" : last_error_);
  }
  return ended_ ? result_ : Status();
}

Status Observer::await_end(const std::stop_token& cancel) {
  constexpr Duration patience = std::chrono::seconds(15);
  uint64_t batches = 0;
  uint64_t errors = 0;
  Instant last_well = services_.clock.now();
  while (!ended_ && sleep_for(std::chrono::milliseconds(2), cancel)) {
    if (std::exchange(batches, batch_count_) != batch_count_) errors = error_count_;
    if (errors == error_count_) last_well = services_.clock.now();
    if (services_.clock.now() - last_well < patience) continue;
    const std::scoped_lock lock(mutex_);
    return fatal("cannot read {}: {}", spec_->url.shown, last_error_);
  }
  return stop();
}

Status Observer::stop() {
  stop_.request_stop();
  if (thread_.joinable()) thread_.join();
  return result_;
}

}  // namespace weir::pipeline
