#include "tools/diagnose/incident_feed.hpp"

#include "formats/message_batch.hpp"

namespace weir::tools::diagnose {

class IncidentFeed::Reader final : public Source {
 public:
  explicit Reader(const IncidentFeed& feed) : feed_(feed) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    inlet.ready();
    while (!stop.stop_requested()) {
      if (!inlet.wait_for_room(std::chrono::seconds(1))) continue;
      std::unique_lock lock(feed_.mutex_);
      feed_.changed_.wait(lock, stop, [&] { return feed_.ended_ || !feed_.waiting_.empty(); });
      if (feed_.waiting_.empty()) break;
      const auto [id, json] = std::move(feed_.waiting_.front());
      feed_.waiting_.pop_front();
      lock.unlock();

      formats::MessageBatch messages(formats::json_messages());
      Arena& arena = messages.batch().arena();
      messages.add(json, messages.batch().add_origin({"incidents", "update"}), ++sent_,
                   arena.make(Envelope{.key = arena.copy(std::string_view(id))}));
      inlet.push(messages.finish());
    }
    return {};
  }

 private:
  const IncidentFeed& feed_;
  int64_t sent_ = 0;
};

void IncidentFeed::send(std::string id, std::string json) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [&](const auto& older) { return older.first == id; });
  waiting_.emplace_back(std::move(id), std::move(json));
  changed_.notify_all();
}

void IncidentFeed::end() {
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

Result<std::unique_ptr<Source>> IncidentFeed::open(const Context& /*context*/) const {
  return std::make_unique<Reader>(*this);
}

}  // namespace weir::tools::diagnose
