#include "connectors/changes/target.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>

#include "base/log.hpp"
#include "base/text.hpp"
#include "connectors/changes/change.hpp"
#include "connectors/stores/keyed_rows.hpp"

namespace weir::connectors {
namespace {

enum class Way : uint8_t { plain, change, clearing };

Way way_of(const Message* message) {
  if (message->row == nullptr || !is_change(*message->row)) return Way::plain;
  if (clearing_of(*message->row) != Clearing::none) return Way::clearing;
  return message->key ? Way::change : Way::plain;
}

}  // namespace

void GuardedTarget::declare_guard(config::Options& options) {
  declare_changes(options);
  options.add("remember_deletes", remember_deletes,
              "For how long after a delete an older change of its key is kept from bringing it back.");
  options
      .add("sweep_limit", sweep_limit_percent,
           "The largest share of its documents, in percent, that a converter sweeps after a rebuild without "
           "asking.")
      .at_least(0);
}

GuardedSink::GuardedSink(std::unique_ptr<Sink> plain, std::unique_ptr<Ledger> ledger,
                         const GuardedTarget& target, const Context& context)
    : plain_(std::move(plain)), ledger_(std::move(ledger)), target_(target), context_(context) {}

void GuardedSink::encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const {
  while (!rows.empty()) {
    const auto clearing =
        std::ranges::find_if(rows, [](const Row& row) { return clearing_of(row) != Clearing::none; });
    plain_->encode({rows.begin(), clearing}, batch, parcel);
    if (clearing == rows.end()) return;
    parcel.messages.push_back({.row = &*clearing, .rows = clearing_of(*clearing) == Clearing::truncate});
    rows = {clearing + 1, rows.end()};
  }
}

Status GuardedSink::write(std::span<Message* const> messages, const std::stop_token& cancel) {
  while (!messages.empty()) {
    const Way way = way_of(messages[0]);
    const auto end = way == Way::clearing
                         ? messages.begin() + 1
                         : std::ranges::find_if(messages, [&](Message* next) { return way_of(next) != way; });
    const std::span<Message* const> run(messages.begin(), end);
    if (way == Way::plain) {
      WEIR_TRY(plain_->write(run, cancel));
    } else {
      stamps_.reset();
      WEIR_TRY(find_rank(cancel));
      WEIR_TRY(way == Way::change ? write_changes(run, cancel) : clear(*run[0]->row, cancel));
    }
    for (Message* message : run) {
      if (message->state == Message::State::pending) message->state = Message::State::written;
    }
    messages = messages.subspan(run.size());
  }
  return {};
}

// The store remembers when each group first wrote, so all of a group's members agree on its rank.
Status GuardedSink::find_rank(const std::stop_token& cancel) {
  if (target_.replaying_group.empty() || !rank_.empty()) return {};
  rank_ = WEIR_TRY(ledger_->first_note("group " + target_.replaying_group,
                                       fmt::format("{:013}", context_.clock.epoch_ms()), cancel));
  return {};
}

std::string_view GuardedSink::stamp(Version version, bool deletes) {
  constexpr size_t fixed_digits = 41;
  char* text = stamps_.allocate<char>(fixed_digits + rank_.size());
  return {text, fmt::format_to(text, FMT_COMPILE("{:020}{:020}{}{}"), version.major, version.minor, rank_,
                               deletes ? '0' : '1')};
}

Status GuardedSink::write_changes(std::span<Message* const> messages, const std::stop_token& cancel) {
  std::vector<StampedChange> latest;
  boost::unordered_flat_map<std::string_view, size_t> places(messages.size());
  for (Message* message : messages) {
    const Row& row = *message->row;
    const StampedChange change{message->key.value_or(""),
                               stamp(row.envelope->version.value_or(Version()), erases(row)), message};
    const auto [place, is_new] = places.try_emplace(change.key, latest.size());
    if (is_new) {
      latest.push_back(change);
    } else if (latest[place->second].stamp <= change.stamp) {
      latest[place->second] = change;
    }
  }
  return ledger_->write(latest, cancel);
}

// The floor comes first, so that no lower version arrives behind the scan.
Status GuardedSink::clear(const Row& row, const std::stop_token& cancel) {
  const std::string_view floor = stamp(row.envelope->version.value_or(Version()), true);
  const bool sweeps = clearing_of(row) == Clearing::sweep;
  WEIR_TRY(ledger_->raise_floor(floor, cancel));
  if (sweeps && !WEIR_TRY(may_sweep(floor, cancel))) return {};
  size_t erased = 0;
  const auto erase_lower = [&](std::span<const StampedChange> page) -> Status {
    std::vector<std::string_view> keys;
    for (const StampedChange& entry : page) {
      if (entry.stamp < floor) keys.push_back(entry.key);
    }
    if (!keys.empty()) erased += WEIR_TRY(ledger_->erase(keys, floor, cancel));
    return {};
  };
  WEIR_TRY(ledger_->scan(erase_lower, cancel));
  log::info("{}: {} {} from {}", context_.pipeline, sweeps ? "swept" : "a truncate removed",
            counted(erased, "document"), context_.component);
  return {};
}

Result<bool> GuardedSink::may_sweep(std::string_view floor, const std::stop_token& cancel) {
  size_t all = 0;
  size_t left_over = 0;
  const auto count = [&](std::span<const StampedChange> page) {
    all += page.size();
    for (const StampedChange& entry : page) left_over += entry.stamp < floor ? 1 : 0;
    return Status();
  };
  WEIR_TRY(ledger_->scan(count, cancel));
  if (static_cast<double>(left_over) * 100 <= target_.sweep_limit_percent * static_cast<double>(all))
    return left_over > 0;
  log::error(
      "{}: the sweep has stopped, and deleted nothing: the source no longer has {} of the {} in {}, which is "
      "above sweep_limit ({}%). If that is right, run `weir verify --repair` on this file. Changes go on",
      context_.pipeline, left_over, counted(all, "document"), context_.component,
      target_.sweep_limit_percent);
  return false;
}

Result<uint32_t> GuardedSink::generation(const std::stop_token& cancel) {
  constexpr size_t major_digits = 20;
  uint64_t highest = 0;
  const auto look = [&](std::span<const StampedChange> page) {
    for (const StampedChange& entry : page) {
      const std::string_view digits = entry.stamp.substr(0, major_digits);
      uint64_t major = 0;
      std::from_chars(digits.begin(), digits.end(), major);
      highest = std::max(highest, major);
    }
    return Status();
  };
  WEIR_TRY(ledger_->scan(look, cancel));
  return static_cast<uint32_t>(highest >> 32);
}

Result<size_t> GuardedSink::erase(std::span<const std::string_view> keys, Version version,
                                  const std::stop_token& cancel) {
  WEIR_TRY(find_rank(cancel));
  return ledger_->erase(keys, stamp(version, true), cancel);
}

}  // namespace weir::connectors
