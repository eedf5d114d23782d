#include "connectors/changes/twin_guard.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "connectors/changes/change.hpp"
#include "connectors/changes/stamp.hpp"
#include "connectors/stores/keyed_rows.hpp"

namespace weir::connectors {
namespace {

class TwinGuard final : public Sink {
 public:
  explicit TwinGuard(std::unique_ptr<Sink> twin) : twin_(std::move(twin)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    twin_->encode(rows, batch, parcel);
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    std::vector<Message*> winners;
    for (Message* message : messages) {
      if (message->row == nullptr || !is_change(*message->row) || !message->key ||
          wins(*message->key, *message->row))
        winners.push_back(message);
    }
    return winners.empty() ? Status() : twin_->write(winners, cancel);
  }

 private:
  struct Stamps {
    boost::unordered_flat_map<uint64_t, std::string_view> by_key;
    std::unique_ptr<Arena> arena = std::make_unique<Arena>();
    size_t count = 0;
  };

  bool wins(std::string_view key, const Row& change) {
    constexpr size_t remembered = 100'000;
    constexpr std::string_view only_rank = "0000000000000";
    if (++recent_.count > remembered) earlier_ = std::exchange(recent_, {});
    const uint64_t hash = std::hash<std::string_view>()(key);
    const std::string_view stamp = make_stamp(*change.envelope, only_rank, erases(change), *recent_.arena);
    const Stamps& known = recent_.by_key.contains(hash) ? recent_ : earlier_;
    const auto found = known.by_key.find(hash);
    const std::string_view held = found == known.by_key.end() ? "" : found->second;
    if (stamp < held || is_repeat(stamp, held)) return false;
    recent_.by_key[hash] = succeeding(stamp, held, *recent_.arena);
    return true;
  }

  std::unique_ptr<Sink> twin_;
  Stamps recent_;
  Stamps earlier_;
};

}  // namespace

std::unique_ptr<Sink> guarding_twin(std::unique_ptr<Sink> twin) {
  return std::make_unique<TwinGuard>(std::move(twin));
}

}  // namespace weir::connectors
