#include "connectors/objects/watcher.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "connectors/objects/object_reader.hpp"
#include "connectors/stores/room.hpp"

namespace weir::connectors {
namespace {

class Watcher final : public Source {
 public:
  Watcher(std::shared_ptr<ObjectStore> store, Selection selection, const formats::FileFormatOptions& format,
          WatchOptions options, const Context& context)
      : store_(std::move(store)),
        selection_(std::move(selection)),
        format_(format),
        options_(options),
        positions_(context.positions) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = look(inlet, stop);
    while (status && sleep_for(options_.poll_every, stop)) status = look(inlet, stop);
    return stop.stop_requested() ? Status() : status;
  }

  Status close(const std::stop_token& /*deadline*/) override { return remember(); }

 private:
  struct Seen {
    std::string version;
    bool taken = false;
  };
  struct Settled {
    std::mutex mutex;
    std::deque<Object> objects;
  };

  Status look(Inlet& inlet, const std::stop_token& stop) {
    WEIR_TRY(remember());
    const std::vector<Object> objects = WEIR_TRY(selection_.find(*store_, stop));
    if (!std::exchange(listed_, true)) inlet.ready();
    std::map<std::string, Seen> present;
    for (const Object& object : objects) {
      if (stop.stop_requested()) return {};
      if (options_.skips_lines && format_.type_of(object.name).can_follow()) continue;
      if (!is_partial(object.name)) present[object.name] = WEIR_TRY(consider(object, inlet, stop));
    }
    seen_ = std::move(present);
    return {};
  }

  Result<Seen> consider(const Object& object, Inlet& inlet, const std::stop_token& stop) {
    Seen& seen = seen_[object.name];
    if (seen.version != object.version) {
      seen = {object.version, WEIR_TRY(positions_.load(key(object))) == object.version};
      // A local file may still be being written; a remote object appears whole.
      if (!store_->is_remote()) return seen;
    }
    if (!seen.taken) {
      seen.taken = take(object, inlet, stop);
      WEIR_TRY(remember());
    }
    return seen;
  }

  bool take(const Object& object, Inlet& inlet, const std::stop_token& stop) {
    auto bytes = store_->open(object, stop, [&](const Error& error) { inlet.report(error); });
    if (!bytes) inlet.report(bytes.error());
    if (!bytes || *bytes == nullptr) return false;

    Ack ack([settled = settled_, object](const Outcome& outcome) {
      const std::scoped_lock lock(settled->mutex);
      if (outcome.settled) settled->objects.push_back(object);
    });
    const auto push = [&](Batch batch) {
      batch.ack = ack.share();
      inlet.push(std::move(batch));
    };
    const std::string shown = store_->shown(object.name);
    const Status status = read_object(std::move(*bytes), shown, format_, [&](Batch batch, uint64_t) {
      push(std::move(batch));
      return await_room(inlet, stop);
    });
    if (stop.stop_requested()) return false;
    if (!status) push(unreadable_object(shown, status.error().message));
    ack.settle();
    return true;
  }

  Status remember() {
    for (std::unique_lock lock(settled_->mutex); !settled_->objects.empty(); settled_->objects.pop_front()) {
      const Object object = settled_->objects.front();
      lock.unlock();
      WEIR_TRY(positions_.save(key(object), object.version));
      lock.lock();
    }
    return {};
  }

  // Without the folder, whose spelling depends on where the program was started.
  std::string key(const Object& object) const {
    return "file:" + object.name.substr(std::min(object.name.size(), selection_.folder().size()));
  }

  std::shared_ptr<ObjectStore> store_;
  Selection selection_;
  const formats::FileFormatOptions& format_;
  WatchOptions options_;
  Positions& positions_;
  bool listed_ = false;
  std::map<std::string, Seen> seen_;
  std::shared_ptr<Settled> settled_ = std::make_shared<Settled>();
};

}  // namespace

bool is_partial(std::string_view name) {
  return std::ranges::any_of(std::array{".tmp", ".part", ".partial", ".filepart", ".crdownload"},
                             [&](std::string_view ending) { return name.ends_with(ending); });
}

void WatchOptions::declare(config::Options& options) {
  options.add("watch", enabled, "Keeps reading new files, each once, and remembers them across restarts.");
  options.add("poll_every", poll_every,
              "How often `watch` looks. A local file is read once it has stayed the same for this long.");
}

std::unique_ptr<Source> watch_objects(std::shared_ptr<ObjectStore> store, Selection selection,
                                      const formats::FileFormatOptions& format, WatchOptions options,
                                      const Context& context) {
  return std::make_unique<Watcher>(std::move(store), std::move(selection), format, options, context);
}

}  // namespace weir::connectors
