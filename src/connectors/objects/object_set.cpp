#include "connectors/objects/object_set.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <random>

namespace weir::connectors {
namespace {

// Each holds a descriptor, and a Parquet file a row group too.
constexpr size_t most_open_when_endless = 256;
// Of rows that wait for their row group, in all open files together.
constexpr size_t most_held_bytes = size_t{64} << 20;

}  // namespace

ObjectSet::ObjectSet(Settings settings, formats::FileEncoder& encoder, const std::stop_token& cancel)
    : settings_(std::move(settings)),
      encoder_(encoder),
      cancel_(cancel),
      run_name_(fmt::format("{:08x}", std::random_device()())) {}

// Sorted by name, parts are in the order of their writing, and two processes never choose the same one.
std::string ObjectSet::part_name() {
  last_part_ms_ = std::max(last_part_ms_, settings_.clock.epoch_ms());  // the clock may be set back
  const std::chrono::sys_time<std::chrono::milliseconds> now{std::chrono::milliseconds(last_part_ms_)};
  return fmt::format("part-{:%Y%m%dT%H%M%S}Z-{:06}-{}{}", now, ++parts_, run_name_, settings_.extension);
}

Status ObjectSet::open(std::string_view target) {
  if (settings_.appends && open_.size() >= most_open_when_endless) {
    WEIR_TRY(close_all());
    WEIR_TRY(publish_closed());
  }
  std::string name = settings_.base + std::string(target);
  Open object{.started = settings_.clock.now(), .rolls = name.empty() || name.ends_with('/')};
  if (object.rolls) {
    name += part_name();
  } else if (settings_.endless && !settings_.appends) {
    return fatal("{} cannot be added to, as an endless run must; end the path with a slash",
                 settings_.store->shown(name));
  }
  const Publishing publishing = settings_.appends ? Publishing::as_it_goes : Publishing::at_end;
  object.output = WEIR_TRY(settings_.store->create(name, publishing, cancel_));
  auto writer = encoder_.begin(*object.output, object.output->existing());
  if (!writer) return within(settings_.store->shown(name), std::move(writer.error()));
  object.writer = std::move(*writer);
  open_.emplace(target, std::move(object));
  return {};
}

Status ObjectSet::write(std::span<Message* const> messages) {
  const std::string_view target = messages[0]->target;
  const Instant now = settings_.clock.now();
  if (!first_uncommitted_) first_uncommitted_ = now;
  while (!messages.empty()) {
    const auto old = open_.find(target);
    if (old != open_.end() && old->second.rolls && settings_.appends &&
        now - old->second.started >= settings_.roll_every) {
      WEIR_TRY(close(old));
    }
    if (!open_.contains(target)) WEIR_TRY(open(target));
    const auto entry = open_.find(target);
    Open& object = entry->second;

    size_t count = 0;
    for (uint64_t size = object.output->size(); count < messages.size();) {
      size += messages[count++]->body.value_or("").size();
      if (object.rolls && size >= settings_.roll_bytes) break;
    }
    object.unpublished = true;
    held_bytes_ -= object.writer->held_bytes();
    WEIR_TRY(object.writer->write(messages.first(count)));
    held_bytes_ += object.writer->held_bytes();
    messages = messages.subspan(count);
    if (object.rolls && object.output->size() >= settings_.roll_bytes) WEIR_TRY(close(entry));
  }
  return held_bytes_ < most_held_bytes ? Status() : flush_fullest();
}

// Those that hold half the average or more, which is at least half of all, so row groups stay as large as
// they can.
Status ObjectSet::flush_fullest() {
  const size_t least = held_bytes_ / open_.size() / 2;
  for (auto& [target, object] : open_) {
    const size_t held = object.writer->held_bytes();
    if (held < least) continue;
    held_bytes_ -= held;
    WEIR_TRY(object.writer->flush());
  }
  return {};
}

Status ObjectSet::close(Targets::iterator object) {
  held_bytes_ -= object->second.writer->held_bytes();
  WEIR_TRY(object->second.writer->finish());
  closed_.push_back(std::move(object->second.output));
  open_.erase(object);
  return {};
}

Status ObjectSet::close_all() {
  while (!open_.empty()) WEIR_TRY(close(open_.begin()));
  return {};
}

Status ObjectSet::publish_closed() {
  for (; !closed_.empty(); closed_.pop_front()) WEIR_TRY(closed_.front()->publish());
  return {};
}

std::optional<Instant> ObjectSet::commit_due() const {
  if (settings_.appends) return Instant::min();
  if (settings_.endless) {
    if (!closed_.empty() || open_.size() >= most_open_when_endless) return Instant::min();
    return first_uncommitted_.value_or(settings_.clock.now()) + settings_.roll_every;
  }
  const auto rolls = [](const auto& entry) { return entry.second.rolls; };
  if (settings_.store->is_remote() && !closed_.empty() && std::ranges::all_of(open_, rolls))
    return Instant::min();
  return std::nullopt;
}

Status ObjectSet::commit() {
  if (!settings_.appends) WEIR_TRY(close_all());
  WEIR_TRY(publish_closed());
  for (auto& [target, object] : open_) {
    if (object.unpublished) WEIR_TRY(object.output->publish());
    object.unpublished = false;
  }
  first_uncommitted_.reset();
  return {};
}

}  // namespace weir::connectors
