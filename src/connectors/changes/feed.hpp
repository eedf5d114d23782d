#pragma once

#include "config/component.hpp"

namespace weir::connectors {

/// What the spec of a source that can give changes has besides. A pipeline finds it by `dynamic_cast`.
class ChangeFeed {
 public:
  virtual ~ChangeFeed() = default;

  /// Whether its options say that all its records are changes.
  virtual bool gives_changes() const = 0;
  /// The table, collection or topics. What a converter writes is owned under this name.
  virtual std::string feed_name() const = 0;
  /// For a feed whose versions stay the same when a new group reads it again: the group's name.
  virtual std::string replaying_group(const std::string& /*pipeline*/) const { return {}; }
  /// Every document once, as of now, at a version of `generation` that is above all earlier changes and below
  /// all later ones, and that it puts in `taken`. It leaves the group as it is. A topic gives the changes
  /// that it holds instead, at their own versions, which may be only a tail.
  virtual Result<std::unique_ptr<Source>> open_snapshot(const Context& context, uint32_t generation,
                                                        Version& taken) const = 0;

  /// The pipeline's sinks and their keys, which tell two converters of one table apart.
  mutable std::string targets;
  /// Whether any of them has a use for a sweep.
  mutable bool has_keyed_target = false;
};

/// The options of a database's change feed.
struct ChangeOptions {
  std::string subject;
  bool is_followed = false;
  std::string group;
  std::optional<double> snapshot_rate;

  void declare(config::Options& options) {
    options.add("changes", subject,
                "The table or collection to follow: a snapshot of it, and then every change, without end.");
    options.add("group", group,
                "With `changes`: names this reading. A new name starts over with a snapshot and rebuilds the "
                "target. A second reader of one group waits as a standby.");
    options.add("snapshot_rate", snapshot_rate, "With `changes`: the most rows a second of a snapshot.")
        .at_least(1);
  }

  /// For `prepare`: moves what `changes` names into `name`, the spec's own table or collection, where a twin
  /// renames it. `rival` is an option that was given and cannot go with it, if any.
  Status name_subject(const config::Url& url, std::string& name, std::string_view rival) {
    if (!subject.empty()) {
      if (!name.empty() || !rival.empty())
        return url.node.error("changes names all that is read, so remove {}", name.empty() ? rival : name);
      name = std::exchange(subject, {});
      is_followed = true;
    }
    if (is_followed || (group.empty() && !snapshot_rate)) return {};
    return url.node.error("group and snapshot_rate go with changes, as in {{url: ..., changes: NAME}}");
  }

  /// The most rows in one batch of a snapshot, so that a capped rate is spread over each second.
  size_t snapshot_batch_rows() const {
    return snapshot_rate ? static_cast<size_t>(*snapshot_rate / 10) + 1 : SIZE_MAX;
  }

  /// Waits for as long as `rows` of a snapshot may take.
  void pace(size_t rows, Instant since, const std::stop_token& stop) const {
    if (!snapshot_rate) return;
    const Duration due(static_cast<int64_t>(static_cast<double>(rows) / *snapshot_rate * 1e9));
    sleep_for(since + due - Clock::system().now(), stop);
  }
};

/// What a database's change source is opened for.
struct ChangeRequest {
  enum class Purpose : uint8_t {
    follow,    ///< A snapshot and then the stream, as the group.
    peek,      ///< The same for a bystander, who leaves nothing behind.
    test,      ///< Only the stream from now on, leaving nothing behind.
    snapshot,  ///< See `ChangeFeed::open_snapshot`.
  };

  static Purpose purpose_of(const Context& context) {
    if (!context.lane.is_production()) return Purpose::test;
    return context.pipeline.empty() ? Purpose::peek : Purpose::follow;
  }

  Purpose purpose;
  ChangeOptions options;
  std::string targets;
  uint32_t generation = 0;
  Version* taken = nullptr;
};

}  // namespace weir::connectors
