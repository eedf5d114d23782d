#include "connectors/objects/object_source.hpp"

#include <deque>

#include "connectors/objects/object_reader.hpp"
#include "connectors/stores/room.hpp"

namespace weir::connectors {
namespace {

class ObjectSource final : public Source {
 public:
  ObjectSource(std::shared_ptr<ObjectStore> store, Selection selection,
               const formats::FileFormatOptions& format)
      : store_(std::move(store)), selection_(std::move(selection)), format_(format) {}

  // Only the listing can be `unavailable`, so being called again repeats no record.
  Status run(Inlet& inlet, const std::stop_token& stop) override {
    Status status = read_all(inlet, stop);
    return stop.stop_requested() ? Status() : status;
  }

 private:
  Status read_all(Inlet& inlet, const std::stop_token& stop) {
    const std::vector<Object> objects = WEIR_TRY(find_some(selection_, *store_, stop));
    for (const Object& object : objects) total_bytes_ += object.size;
    inlet.ready();

    const ObjectStore::Report report = [&](const Error& error) { inlet.report(error); };
    const size_t most_open = store_->is_remote() ? 8 : 1;
    std::deque<std::unique_ptr<formats::ByteStream>> opened;
    for (size_t i = 0; i < objects.size() && !stop.stop_requested(); ++i) {
      while (opened.size() < std::min(most_open, objects.size() - i))
        opened.push_back(WEIR_TRY(store_->open(objects[i + opened.size()], stop, report)));
      WEIR_TRY(read_one(objects[i], std::move(opened.front()), inlet, stop));
      opened.pop_front();
    }
    return {};
  }

  Status read_one(const Object& object, std::unique_ptr<formats::ByteStream> bytes, Inlet& inlet,
                  const std::stop_token& stop) {
    // A pipe or a bucket can keep a reader waiting, and Parquet is decoded apart from its reading anyway.
    const bool quick = !store_->is_remote() && bytes != nullptr && bytes->size().has_value() &&
                       format_.type_of(object.name).format != formats::Format::parquet;
    DrivingInlet* const driver = quick ? dynamic_cast<DrivingInlet*>(&inlet) : nullptr;
    const auto push = [&](Batch batch, uint64_t bytes_read) {
      inlet.push(std::move(batch));
      if (total_bytes_ > 0) inlet.set_progress(done_bytes_ + std::min(bytes_read, object.size), total_bytes_);
      return driver != nullptr || await_room(inlet, stop);
    };
    WEIR_TRY(read_object(std::move(bytes), store_->shown(object.name), format_, push, driver));
    done_bytes_ += object.size;
    return {};
  }

  std::shared_ptr<ObjectStore> store_;
  Selection selection_;
  const formats::FileFormatOptions& format_;
  uint64_t done_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

}  // namespace

Result<std::vector<Object>> find_some(const Selection& selection, ObjectStore& store,
                                      const std::stop_token& stop) {
  std::vector<Object> objects = WEIR_TRY(selection.find(store, stop));
  if (!objects.empty()) return objects;
  const std::string shown = store.shown(selection.name());
  if (selection.is_glob()) return config_error("no file matches {}", shown);
  return config_error("cannot read {}: no such file, and no folder with files in it", shown);
}

std::unique_ptr<Source> read_objects(std::shared_ptr<ObjectStore> store, Selection selection,
                                     const formats::FileFormatOptions& format) {
  return std::make_unique<ObjectSource>(std::move(store), std::move(selection), format);
}

}  // namespace weir::connectors
