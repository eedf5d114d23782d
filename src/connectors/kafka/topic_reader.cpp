#include "connectors/kafka/topic_reader.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/backoff.hpp"

namespace weir::connectors::kafka {
namespace {

using namespace std::chrono_literals;
using clients::kafka::Consumer;
using clients::kafka::Partition;
using clients::kafka::Rebalance;

constexpr Duration poll_interval = 50ms;
constexpr Duration figures_interval = 100ms;
constexpr Duration sweep_check_interval = 500ms;
constexpr Duration look_interval = 2s;
constexpr Duration longest_revoke_patience = 3s;
constexpr Duration close_patience = 60s;

// librdkafka skips a batch that it cannot decode.
bool loses_records(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR__BAD_MSG || code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION ||
         code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED;
}

// Failures that pass are only reported.
Status tolerate(Status status, Inlet& inlet) {
  if (status || status.error().kind != ErrorKind::unavailable) return status;
  inlet.report(status.error());
  return {};
}

}  // namespace

TopicReader::TopicReader(Reading reading, std::unique_ptr<clients::kafka::Client> client, const Clock& clock)
    : reading_(std::move(reading)), clock_(clock), consumer_(std::move(client)) {}

TopicReader::~TopicReader() {
  if (offered_ && reading_.joins_group())
    std::ignore = consumer_.assign({});  // the group waits for an answer
  consumer_.leave();
}

Status TopicReader::run(Inlet& inlet, const std::stop_token& stop) {
  if (!surveyed_) WEIR_TRY(survey());
  while (!stop.stop_requested()) {
    WEIR_TRY(serve_group(inlet));
    const bool has_room = !finished() && inlet.wait_for_room(poll_interval);
    if (has_room) WEIR_TRY(read(inlet));
    if (finished() || clock_.now() >= next_figures_) publish_figures(inlet);
    WEIR_TRY(tolerate(serve_sweeps(inlet), inlet));
    if (stop.stop_requested() || (finished() && !awaits_sweep())) break;
    if (finished()) sleep_for(poll_interval, stop);
    if (clock_.now() >= next_look_) look_around(!has_room);
    if (commit_) WEIR_TRY(tolerate(finish_commit(0s), inlet));
    if (!commit_ && clock_.now() >= next_commit_) start_commit();
  }
  return {};
}

Status TopicReader::close(const std::stop_token& deadline) { return commit_now(close_patience, deadline); }

// Fixes what `end` and times mean once, so that a later assignment does not skip what came in between.
Status TopicReader::survey() {
  const Offsets partitions = WEIR_TRY(consumer_.partitions_of(reading_.topics));
  if (reading_.start != Consumer::beginning) {
    // A group pins its start in every partition that it is given. So in a topic that it has read before, a
    // partition with no offset has been added since, and all of that is new.
    Offsets unread = partitions;
    const Offsets committed = reading_.group.empty() ? Offsets() : WEIR_TRY(consumer_.committed(partitions));
    std::set<std::string_view> known;
    for (const Partition& partition : committed | std::views::keys) known.insert(partition.topic);
    std::erase_if(unread, [&](const auto& entry) { return known.contains(entry.first.topic); });
    starts_ = WEIR_TRY(consumer_.offsets_at(unread, reading_.start));
  }
  if (reading_.until) ends_ = WEIR_TRY(consumer_.offsets_at(partitions, *reading_.until));
  if (reading_.joins_group()) {
    WEIR_TRY(consumer_.subscribe(reading_.topics));
  } else {
    offered_ = partitions;
  }
  surveyed_ = true;
  next_look_ = clock_.now() + look_interval;
  return {};
}

Status TopicReader::serve_group(Inlet& inlet) {
  while (true) {
    if (offered_) WEIR_TRY(take_offered(inlet));
    Result<std::optional<Rebalance>> change = consumer_.poll_group();
    if (!change) {
      WEIR_TRY(tolerate(Failure(std::move(change).error()), inlet));
    } else if (!*change) {
      return {};
    } else if ((*change)->kind == Rebalance::Kind::assigned) {
      offered_ = std::move((*change)->partitions);
    } else {
      WEIR_TRY(give_up(**change, inlet));
    }
  }
}

// Every start is given as a number. That leaves librdkafka's own reset for an offset that is out of range,
// where it is an error.
Status TopicReader::take_offered(Inlet& inlet) {
  const Offsets committed = reading_.group.empty() ? Offsets() : WEIR_TRY(consumer_.committed(*offered_));
  Offsets starts = committed;
  Offsets fresh;
  for (const Partition& partition : *offered_ | std::views::keys) {
    if (const auto start = starts_.find(partition); start != starts_.end()) starts.insert(*start);
    if (!starts.contains(partition)) fresh[partition];
  }
  starts.merge(WEIR_TRY(consumer_.offsets_at(fresh, Consumer::beginning)));
  offered_.reset();
  WEIR_TRY(consumer_.assign(starts));
  for (const auto& [partition, start] : starts) {
    const int64_t end = reading_.until ? ends_.at(partition) : PartitionReader::endless;
    PartitionReader& reader =
        readers_.try_emplace(partition, partition, start, end, reading_.format).first->second;
    // Or else a restart would find a later end, and skip what came before it.
    if (starts_.contains(partition) && !committed.contains(partition)) reader.pin_start();
    log::debug("reading {} from offset {}", partition.name(), start);
  }
  next_commit_ = clock_.now();
  inlet.ready();
  return {};
}

Status TopicReader::give_up(const Rebalance& change, Inlet& inlet) {
  if (change.kind == Rebalance::Kind::revoked) {
    const auto busy = [&](const auto& entry) {
      return change.partitions.contains(entry.first) && !entry.second.idle();
    };
    // The whole group waits meanwhile: this long for batches in flight, and as long for the commit.
    const std::chrono::milliseconds max_poll(consumer_.client().number("max.poll.interval.ms"));
    const Duration patience = std::min<Duration>(longest_revoke_patience, max_poll / 4);
    const Instant limit = clock_.now() + patience;
    while (std::ranges::any_of(readers_, busy) && clock_.now() < limit) sleep_for(2ms, {});
    if (const Status committed = commit_now(patience, {}); !committed) inlet.report(committed.error());
  }
  commit_.reset();
  for (const Partition& partition : change.partitions | std::views::keys) {
    readers_.erase(partition);
    inlet.revoke(partition.name());
  }
  return consumer_.unassign(change.partitions);
}

Status TopicReader::read(Inlet& inlet) {
  Status status;
  // Messages come in runs from one partition.
  const rd_kafka_topic_t* topic = nullptr;
  int32_t number = -1;
  PartitionReader* reader = nullptr;
  std::vector<decltype(readers_)::iterator> touched;
  consumer_.consume(poll_interval, [&](const rd_kafka_message_t& message) {
    if (!status) return;
    if (message.rkt != topic || message.partition != number) [[unlikely]] {
      topic = message.rkt;
      number = message.partition;
      const auto found =
          topic == nullptr ? readers_.end() : readers_.find({rd_kafka_topic_name(topic), number});
      reader = found == readers_.end() ? nullptr : &found->second;
      if (reader != nullptr) touched.push_back(found);
    }
    if (message.err != 0) [[unlikely]] {
      status = handle_notice(message, reader, inlet);
    } else if (reader != nullptr) {
      reader->add(message, inlet);
    }
  });
  for (const auto& entry : touched) {
    entry->second.flush(inlet);
    if (entry->second.finished()) consumer_.pause(entry->first);
  }
  return status;
}

Status TopicReader::handle_notice(const rd_kafka_message_t& notice, PartitionReader* reader,
                                  Inlet& inlet) const {
  const char* reason = rd_kafka_message_errstr(&notice);
  if (reader == nullptr) return {};
  if (notice.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    reader->skip_to(notice.offset, inlet);
    return {};
  }
  const std::string name = Partition{rd_kafka_topic_name(notice.rkt), notice.partition}.name();
  if (notice.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
    return fatal(
        "{} no longer has offset {}: records were deleted before they were read, by retention or with the "
        "topic. To go on without them, reset the group's offsets or name a new group ({})",
        name, reader->next(), reason);
  }
  if (loses_records(notice.err))
    return fatal("{} offset {} cannot be decoded: {}", name, notice.offset, reason);
  return tolerate(unavailable("{}: {}", name, reason), inlet);
}

// Asks for what fetches do not tell. Neither answer is urgent, so a failure waits for the next time.
void TopicReader::look_around(bool held_back) {
  if (held_back) {
    Offsets owned;
    for (const Partition& partition : readers_ | std::views::keys) owned[partition];
    if (auto ends = consumer_.offsets_at(owned, Consumer::end)) seen_ends_ = std::move(*ends);
  } else if (!reading_.joins_group() && !reading_.until) {
    Offsets added = consumer_.partitions_of(reading_.topics).value_or(Offsets());
    std::erase_if(added, [&](const auto& entry) { return readers_.contains(entry.first); });
    if (!added.empty()) offered_ = std::move(added);
  }
  next_look_ = clock_.now() + look_interval;
}

Status TopicReader::serve_sweeps(Inlet& inlet) {
  if (!finished() && clock_.now() < next_sweep_check_) return {};
  next_sweep_check_ = clock_.now() + sweep_check_interval;
  for (auto& [partition, reader] : readers_) {
    if (reader.sweep()) WEIR_TRY(serve_sweep(partition, reader.sweep(), inlet));
  }
  return {};
}

// A group that starts at the beginning of a topic which has all of a snapshot cannot have missed any of it.
Status TopicReader::serve_sweep(const Partition& partition, std::optional<PendingSweep>& sweep,
                                Inlet& inlet) {
  if (!sweep) return {};
  const bool can_sweep =
      reading_.sweeps && reading_.topics.size() == 1 && reading_.start == Consumer::beginning;
  if (can_sweep && WEIR_TRY(sweep->is_whole(consumer_))) {
    if (!WEIR_TRY(sweep->is_delivered(consumer_))) return {};
    sweep->push(partition.name(), inlet);
  } else if (reading_.sweeps) {
    log::warning(
        "{}: not sweeping, since group {} may have only a tail of the new snapshot; `weir verify --repair` "
        "deletes what the source no longer has",
        partition.topic, reading_.group);
  }
  sweep->ack.settle();
  sweep.reset();
  return {};
}

// A window may hold records until the read ends. Then the sweep is left for the next run.
bool TopicReader::awaits_sweep() {
  if (!finished_at_) finished_at_ = clock_.now();
  const auto has_sweep = [](PartitionReader& reader) { return reader.sweep().has_value(); };
  return std::ranges::any_of(readers_ | std::views::values, has_sweep) &&
         clock_.now() < *finished_at_ + close_patience;
}

void TopicReader::publish_figures(Inlet& inlet) {
  int64_t done = 0;
  int64_t waiting = 0;
  for (const auto& [partition, reader] : readers_) {
    const int64_t end =
        reading_.until ? reader.end() : std::max(consumer_.last_known_end(partition), seen_ends_[partition]);
    done += reader.next() - reader.start();
    waiting += std::max<int64_t>(0, end - reader.next());
  }
  inlet.set_lag(waiting);
  if (reading_.until) inlet.set_progress(done, done + waiting);
  next_figures_ = clock_.now() + figures_interval;
}

bool TopicReader::finished() const {
  return reading_.until && std::ranges::all_of(readers_ | std::views::values, &PartitionReader::finished);
}

void TopicReader::start_commit() {
  commit_.reset();
  next_commit_ = clock_.now() + reading_.commit_interval;
  if (!reading_.commits) return;
  Offsets offsets;
  for (const auto& [partition, reader] : readers_) {
    if (const auto offset = reader.uncommitted()) offsets[partition] = *offset;
  }
  if (!offsets.empty()) commit_.emplace(consumer_.client(), std::move(offsets));
}

// Leaves `commit_` in place if there is no answer yet.
Status TopicReader::finish_commit(Duration timeout) {
  const std::optional<rd_kafka_resp_err_t> code = commit_->wait(timeout);
  if (!code) return {};
  const Offsets offsets = commit_->offsets();
  commit_.reset();
  if (*code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID && !reading_.joins_group()) {
    return fatal("cannot commit offsets while group {} has running members; stop them, or name another group",
                 reading_.group);
  }
  if (*code != 0) {
    return unavailable("cannot commit the offsets of group {}: {}", reading_.group,
                       consumer_.client().explain(*code));
  }
  for (const auto& [partition, offset] : offsets) readers_.at(partition).set_committed(offset);
  return {};
}

Status TopicReader::commit_now(Duration patience, const std::stop_token& deadline) {
  const Instant limit = clock_.now() + patience;
  const auto in_time = [&] { return clock_.now() < limit && !deadline.stop_requested(); };
  for (Backoff backoff;;) {
    Status status;
    for (start_commit(); commit_;) {
      status = finish_commit(poll_interval);
      if (commit_ && !in_time()) {
        return unavailable(
            "the commit of group {} was not confirmed, so the last records may be delivered again",
            reading_.group);
      }
    }
    if (status || status.error().kind != ErrorKind::unavailable) return status;
    if (!sleep_for(backoff.next(), deadline) || !in_time()) return status;
  }
}

}  // namespace weir::connectors::kafka
