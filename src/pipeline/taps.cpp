#include "pipeline/taps.hpp"

#include <algorithm>
#include <random>

#include "clients/http/fields.hpp"
#include "pipeline/definition.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::pipeline {
namespace {

using Message = state::TapMessage;

// What may wait for a store that is slow or down.
constexpr size_t most_waiting_bytes = size_t{8} << 20;

std::string as_json(const Row& row) {
  Arena arena;
  const auto bytes = [](std::optional<std::string_view> value) {
    return value ? Value::string_or_bytes(*value) : Value::null();
  };
  ObjectBuilder headers(arena);
  for (const auto& [name, value] : row.envelope->headers) {
    headers.set(Value::string_or_bytes(name),
                http::names_a_credential(name) ? Value::string("***") : bytes(value));
  }
  const std::string origin = describe(*row.record);
  ObjectBuilder object(arena);
  object.set("origin", Value::string_or_bytes(origin));
  object.set("key", bytes(row.envelope->key));
  object.set("headers", headers.finish());
  if (row.envelope->variables.present()) object.set("variables", row.envelope->variables);
  if (row.body.present()) object.set("body", row.body);
  Buffer json;
  write_json(object.finish(), json, arena);
  return std::string(json.view());
}

}  // namespace

Taps::Taps(state::Store& store, std::shared_ptr<ProductionPipelines> pipelines)
    : store_(store),
      pipelines_(std::move(pipelines)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Taps::wake() {
  const std::scoped_lock lock(mutex_);
  pending_ = true;
  woken_.notify_one();
}

void Taps::sample(std::string_view pipeline, std::string_view component, const Batch& batch) {
  thread_local std::minstd_rand random(std::random_device{}());
  const Instant now = Clock::system().now();
  const std::scoped_lock lock(mutex_);
  for (auto& [id, served] : served_) {
    const state::Tap& tap = served.tap;
    if (tap.pipeline != pipeline || tap.component != component || tap.run != batch.lane.run()) continue;
    const auto rate = static_cast<double>(tap.rate);
    served.allowance =
        std::min(rate, served.allowance + (rate * to_seconds(now - std::exchange(served.refilled, now))));
    if (served.allowance < 1) continue;
    std::vector<Row> chosen;
    std::ranges::sample(batch.rows, std::back_inserter(chosen), static_cast<ptrdiff_t>(served.allowance),
                        random);
    for (const Row& row : chosen) {
      if (served.waiting_bytes > most_waiting_bytes) break;
      served.waiting_bytes += served.waiting.emplace_back(Message::Kind::record, as_json(row)).text.size();
      --served.allowance;
    }
  }
}

void Taps::serve(const std::stop_token& stop) {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      woken_.wait_for(lock, stop, any_ ? Duration(std::chrono::milliseconds(100)) : std::chrono::hours(24),
                      [&] { return pending_; });
      pending_ = false;
    }
    if (stop.stop_requested()) return;
    std::ignore = refresh();  // a sample may be lost, and the lease logs an outage
  }
}

Status Taps::refresh() {
  std::vector<state::Tap> live = WEIR_TRY(state::live_taps(store_));
  std::map<std::string, std::vector<Message>> outgoing;
  std::vector<std::string> gone;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, served] : served_) {
      if (!std::ranges::contains(live, id, &state::Tap::id)) gone.push_back(id);
    }
    for (const std::string& id : gone) served_.erase(id);
    for (state::Tap& tap : live) {
      if (!served_.contains(tap.id)) attach(std::move(tap));
    }
    for (auto& [id, served] : served_) {
      if (!served.waiting.empty()) outgoing[id] = std::exchange(served.waiting, {});
      served.waiting_bytes = 0;
    }
    any_ = !served_.empty();
  }
  for (const std::string& id : gone) WEIR_TRY(state::remove_tap(store_, id));  // its owner may have died
  for (const auto& [id, messages] : outgoing) WEIR_TRY(state::send_to_tap(store_, id, messages));
  return {};
}

void Taps::attach(state::Tap tap) {
  const auto pipelines = pipelines_->all();
  const auto pipeline = std::ranges::find(pipelines, tap.pipeline, &Definition::name);
  if (pipeline == pipelines.end()) return;
  std::vector<std::string> components{std::string(source_name)};
  for (const config::StepEntry& step : (*pipeline)->steps) components.push_back(step.name);
  if (tap.component.empty()) tap.component = components.back();
  Message greeting{Message::Kind::attached, tap.component};
  if (!std::ranges::contains(components, tap.component)) {
    greeting = {Message::Kind::error, fmt::format("{} has no step \"{}\"; it can be tapped at {}",
                                                  tap.pipeline, tap.component, join(components, ", "))};
  }
  const std::string id = tap.id;
  served_[id] = {.tap = std::move(tap), .waiting = {std::move(greeting)}};
}

}  // namespace weir::pipeline
