#pragma once

#include <map>

#include "config/component.hpp"
#include "connectors/changes/ledger.hpp"

namespace weir::connectors {

/// The field of a document in which a store that has no other place keeps its owner and stamp.
inline constexpr std::string_view stamp_field = "_weir";

/// What the spec of a sink that keeps one record for each key has besides. A pipeline finds it by
/// `dynamic_cast`.
class ChangeTarget {
 public:
  virtual ~ChangeTarget() = default;

  void declare_changes(config::Options& options) {
    options.add("ignore_deletes", ignore_deletes,
                "Keep documents that a change source deletes or truncates, and sweep none.");
  }

  bool ignore_deletes = false;
};

/// A store whose writes of changes are guarded by a `Ledger`.
class GuardedTarget : public ChangeTarget {
 public:
  /// How it keeps what it is given.
  enum class Holding : uint8_t { bytes, row, document };

  void declare_guard(config::Options& options);
  virtual Holding holding() const = 0;

  /// Names this converter's ledger. The pipeline sets it.
  mutable std::string owner = "0";
  /// See `ChangeFeed::replaying_group`.
  mutable std::string replaying_group;

  Duration remember_deletes = std::chrono::hours(24);
  double sweep_limit_percent = 5;
};

/// Gives changes to a ledger, and all other rows to the store's own sink, which encodes both.
class GuardedSink final : public Sink {
 public:
  /// `ledger` may refer to `plain`.
  GuardedSink(std::unique_ptr<Sink> plain, std::unique_ptr<Ledger> ledger, const GuardedTarget& target,
              const Context& context);

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override;
  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override;

  /// The highest generation that has written a document.
  Result<uint32_t> generation(const std::stop_token& cancel);
  /// See `Ledger::erase`.
  Result<size_t> erase(std::span<const std::string_view> keys, Version version,
                       const std::stop_token& cancel);

  // For a repair from a snapshot whose versions do not compare with the converter's.
  using Stamps = std::map<std::string, std::string, std::less<>>;
  /// The stamps that the keys have now. Ask before the snapshot is taken.
  Result<Stamps> pin(std::span<const std::string_view> keys, const std::stop_token& cancel);
  /// From now on a document is written only if its key still has its stamp in `pinned`, which must outlive
  /// this.
  void write_at(const Stamps& pinned) { pinned_ = &pinned; }
  /// Deletes a document of this converter's, if it still has this stamp.
  Result<size_t> erase_at(std::string_view key, const std::string& pinned, const std::stop_token& cancel);

 private:
  Status find_rank(const std::stop_token& cancel);
  std::string_view stamp(const Message& message);
  Status drop_outdated(std::vector<StampedChange>& changes, const std::stop_token& cancel);
  Status write_changes(std::span<Message* const> messages, const std::stop_token& cancel);
  Status clear(const Row& row, const std::stop_token& cancel);
  Result<bool> may_sweep(std::string_view floor, const std::stop_token& cancel);

  std::unique_ptr<Sink> plain_;
  std::unique_ptr<Ledger> ledger_;
  const GuardedTarget& target_;
  const Context& context_;
  std::string rank_;
  Arena stamps_;
  const Stamps* pinned_ = nullptr;
  bool told_of_later_group_ = false;
};

}  // namespace weir::connectors
