#include "connectors/changes/target.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>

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

std::string_view GuardedSink::stamp(const Message& message) {
  if (pinned_ == nullptr) return make_stamp(*message.row->envelope, rank_, erases(*message.row), stamps_);
  std::string held = pinned_->find(message.key.value_or(""))->second;
  held.back() = '1';
  return stamps_.copy(std::string_view(held));
}

// A replaying group's rank cannot lead its stamps, or the replay would bring back each old document in turn.
// So versions decide in the store, and this leaves out what has a later version and still must lose.
Status GuardedSink::drop_outdated(std::vector<StampedChange>& changes, const std::stop_token& cancel) {
  const std::vector keys(std::from_range, changes | std::views::transform(&StampedChange::key));
  const std::vector<std::string> stamps = WEIR_TRY(ledger_->stamps_of(keys, cancel));
  // A key that a truncate overtook has no stamp of its own to show for it.
  const std::string floor = std::ranges::any_of(changes, has_position, &StampedChange::stamp)
                                ? WEIR_TRY(ledger_->first_note("floor", "0", cancel))
                                : "";
  std::vector<StampedChange> kept;
  for (const auto& [change, held] : std::views::zip(changes, stamps)) {
    if (rank_of(held) <= rank_) {
      if (!is_repeat(change.stamp, held) && !is_repeat(change.stamp, floor))
        kept.push_back({change.key, succeeding(change.stamp, held, stamps_), change.message});
    } else if (!std::exchange(told_of_later_group_, true)) {
      log::warning(
          "{}: a later group has rebuilt {}, so this one's writes lose; to go back, give it a new name",
          context_.pipeline, context_.component);
    }
  }
  changes = std::move(kept);
  return {};
}

Status GuardedSink::write_changes(std::span<Message* const> messages, const std::stop_token& cancel) {
  std::vector<StampedChange> latest;
  boost::unordered_flat_map<std::string_view, size_t> places(messages.size());
  for (Message* message : messages) {
    const StampedChange change{message->key.value_or(""), stamp(*message), message};
    const auto [place, is_new] = places.try_emplace(change.key, latest.size());
    if (is_new) {
      latest.push_back(change);
    } else if (const std::string_view earlier = latest[place->second].stamp;
               earlier <= change.stamp && !is_repeat(change.stamp, earlier)) {
      latest[place->second] = {change.key, succeeding(change.stamp, earlier, stamps_), message};
    }
  }
  if (!rank_.empty() && pinned_ == nullptr) WEIR_TRY(drop_outdated(latest, cancel));
  return latest.empty() ? Status() : ledger_->write(latest, cancel);
}

// The floor comes first, so that no lower version arrives behind the scan.
Status GuardedSink::clear(const Row& row, const std::stop_token& cancel) {
  const std::string_view floor = make_stamp(*row.envelope, rank_, true, stamps_);
  const bool sweeps = clearing_of(row) == Clearing::sweep;
  WEIR_TRY(ledger_->raise_floor(floor, cancel));
  if (sweeps && !WEIR_TRY(may_sweep(floor, cancel))) return {};
  size_t erased = 0;
  const auto erase_lower = [&](std::span<const StampedChange> page) -> Status {
    std::vector<std::string_view> keys;
    for (const StampedChange& entry : page) {
      if (entry.stamp < floor && !is_repeat(floor, entry.stamp)) keys.push_back(entry.key);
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
  uint32_t highest = 0;
  const auto look = [&](std::span<const StampedChange> page) {
    for (const StampedChange& entry : page) highest = std::max(highest, generation_of(entry.stamp));
    return Status();
  };
  WEIR_TRY(ledger_->scan(look, cancel));
  return highest;
}

Result<size_t> GuardedSink::erase(std::span<const std::string_view> keys, Version version,
                                  const std::stop_token& cancel) {
  WEIR_TRY(find_rank(cancel));
  return ledger_->erase(keys, make_stamp({.version = version}, rank_, true, stamps_), cancel);
}

// A key that has no stamp takes the lowest that can be written.
Result<GuardedSink::Stamps> GuardedSink::pin(std::span<const std::string_view> keys,
                                             const std::stop_token& cancel) {
  constexpr size_t keys_at_once = 1000;
  WEIR_TRY(find_rank(cancel));
  const std::string lowest = std::max(WEIR_TRY(ledger_->first_note("floor", "0", cancel)),
                                      std::string(make_stamp({}, rank_, true, stamps_)));
  Stamps pinned;
  for (const auto some : std::views::chunk(keys, keys_at_once)) {
    const std::vector<std::string> stamps = WEIR_TRY(ledger_->stamps_of(some, cancel));
    for (const auto& [key, held] : std::views::zip(some, stamps)) pinned.emplace(key, std::max(held, lowest));
  }
  return pinned;
}

// A further digit makes the least stamp above it.
Result<size_t> GuardedSink::erase_at(std::string_view key, const std::string& pinned,
                                     const std::stop_token& cancel) {
  return ledger_->erase({&key, 1}, pinned + '0', cancel);
}

}  // namespace weir::connectors
