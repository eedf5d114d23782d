#include "connectors/objects/landing_sink.hpp"

#include <algorithm>
#include <deque>
#include <ranges>

#include "connectors/objects/path_encoder.hpp"

namespace weir::connectors {
namespace {

// What was made of a run of rows with one origin and range. A message of this sink points to one.
struct Piece {
  std::shared_ptr<Landing> landing;
  int64_t range = 0;
  Parcel parcel;
};

constexpr auto same_part = [](const Row& left, const Row& right) {
  return Landing::range_of(left.record->position) == Landing::range_of(right.record->position) &&
         (left.record->origin == right.record->origin ||
          left.record->origin->name == right.record->origin->name);
};

class LandingSink final : public Sink {
 public:
  LandingSink(std::shared_ptr<Landings> landings, Destination destination, const config::Expression& path,
              std::unique_ptr<Sink> otherwise)
      : landings_(std::move(landings)),
        destination_(landings_->join(std::move(destination))),
        path_(path),
        otherwise_(std::move(otherwise)) {}

  void encode(std::span<const Row> rows, Batch& batch, Parcel& parcel) const override {
    const auto pieces = std::make_shared<std::deque<Piece>>();
    for (const auto some : std::views::chunk_by(rows, same_part)) {
      Piece& piece = pieces->emplace_back();
      piece.landing = landings_->of(some.front().record->origin->name);
      piece.range = Landing::range_of(some.front().record->position);
      uint32_t count = 0;
      if (piece.landing == nullptr) {
        otherwise_->encode(some, batch, piece.parcel);
      } else if (destination_ != nullptr) {
        PathEncoder(*destination_->encoder, path_, UINT32_MAX).encode(some, batch, piece.parcel);
      } else {
        count = some.size();
      }
      for (const Message& message : piece.parcel.messages) count += message.rows;
      parcel.attachment_bytes += piece.parcel.bytes.capacity() + piece.parcel.attachment_bytes;
      // A message of one row may still be refused, and needs the batch until then.
      if (!std::ranges::any_of(piece.parcel.messages, &Message::row)) {
        parcel.messages.push_back({.rows = count, .attachment = &piece});
        continue;
      }
      for (Message& message : piece.parcel.messages) {
        Piece& single = pieces->emplace_back();
        single.landing = piece.landing;
        single.range = piece.range;
        parcel.messages.push_back({.row = message.row, .rows = message.rows, .attachment = &single});
        single.parcel.messages.push_back(std::move(message));
      }
    }
    parcel.attachment = pieces;
  }

  Status write(std::span<Message* const> messages, const std::stop_token& cancel) override {
    for (Message* message : messages) {
      auto& piece = *static_cast<Piece*>(const_cast<void*>(message->attachment));
      inner_.clear();
      for (Message& inner : piece.parcel.messages) inner_.push_back(&inner);
      WEIR_TRY(write_inner(piece, cancel));
      message->state = Message::State::written;
      if (message->row != nullptr && inner_[0]->state == Message::State::refused)
        message->refuse(std::move(*inner_[0]->reason));
    }
    return {};
  }

  std::optional<Instant> commit_due() const override {
    return uncommitted_ ? otherwise_->commit_due() : Instant::min();
  }

  Status commit(const std::stop_token& cancel) override {
    if (uncommitted_) WEIR_TRY(otherwise_->commit(cancel));
    uncommitted_ = false;
    return {};
  }

 private:
  Status write_inner(const Piece& piece, const std::stop_token& cancel) {
    if (piece.landing != nullptr)
      return for_each_target(
          inner_, [&](auto some) { return piece.landing->write(*destination_, piece.range, some); });
    uncommitted_ = true;
    return otherwise_->write(inner_, cancel);
  }

  std::shared_ptr<Landings> landings_;
  const Destination* destination_;  // null if an earlier sink makes the same bytes, and writes them here too
  const config::Expression& path_;
  std::unique_ptr<Sink> otherwise_;
  bool uncommitted_ = false;  // in `otherwise_`
  std::vector<Message*> inner_;
};

}  // namespace

std::unique_ptr<Sink> landing_sink(std::shared_ptr<Landings> landings, Destination destination,
                                   const config::Expression& path, std::unique_ptr<Sink> otherwise) {
  return std::make_unique<LandingSink>(std::move(landings), std::move(destination), path,
                                       std::move(otherwise));
}

}  // namespace weir::connectors
