#include "connectors/ingest/listed_files.hpp"

#include "base/text.hpp"
#include "connectors/ingest/ingester.hpp"
#include "connectors/objects/object_source.hpp"
#include "connectors/twins/twin_source.hpp"

namespace weir::connectors {
namespace {

IncomingFile incoming(const Inbox& inbox, const Object& object) {
  const std::string& folder = inbox.selection.folder();
  const size_t start = object.name.starts_with(folder) ? folder.size() : object.name.rfind('/') + 1;
  return {.store = inbox.store, .object = object, .bucket = inbox.bucket, .name = object.name.substr(start)};
}

bool is_input(const Object& object) {
  return !object.name.ends_with(report_ending) && !is_partial(object.name);
}

class ListedFiles final : public Source {
 public:
  ListedFiles(Inbox inbox, const IngestOptions& options, const formats::FileFormatOptions& format,
              const Context& context)
      : inbox_(std::move(inbox)), ingester_(options, format, context) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    auto objects = find_some(inbox_.selection, *inbox_.store, stop);
    if (!objects) return stop.stop_requested() ? Status() : Failure(objects.error());
    std::erase_if(*objects, [](const Object& object) { return !is_input(object); });
    inlet.ready();
    ingester_.start(inlet, stop);
    for (const Object& object : *objects) {
      IncomingFile file = incoming(inbox_, object);
      file.done = [this](const Status& status) {
        const std::scoped_lock lock(mutex_);
        if (!status && failed_++ == 0) first_failure_ = status.error().message;
      };
      ingester_.submit(std::move(file));
    }
    // A hundred steps are enough for a progress bar.
    const size_t total = objects->size();
    for (size_t left = total; left > 0 && ingester_.wait_for_fewer_than(left);) {
      inlet.set_progress(total - left + 1, total);
      left = left == 1 ? 0 : left - std::min(left - 1, (total / 100) + 1);
    }
    ingester_.stop_reading();
    return {};
  }

  Status close(const std::stop_token& deadline) override {
    ingester_.close(deadline);
    if (failed_ == 0) return {};
    return fatal("{} could not be completed; running again is safe. The first: {}", counted(failed_, "file"),
                 first_failure_);
  }

 private:
  const Inbox inbox_;
  std::mutex mutex_;
  size_t failed_ = 0;
  std::string first_failure_;
  Ingester ingester_;
};

class WatchedFiles final : public Source {
 public:
  WatchedFiles(Inbox inbox, const IngestOptions& options, const formats::FileFormatOptions& format,
               const Context& context)
      : inbox_(std::move(inbox)), clock_(context.clock), ingester_(options, format, context) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    auto objects = inbox_.selection.find(*inbox_.store, stop);
    if (!objects) return stop.stop_requested() ? Status() : Failure(objects.error());
    inlet.ready();
    ingester_.start(inlet, stop);
    while (objects || objects.error().kind == ErrorKind::unavailable) {
      objects ? consider(*objects) : inlet.report(objects.error());
      if (!sleep_for(inbox_.watching.poll_every, stop)) break;
      objects = inbox_.selection.find(*inbox_.store, stop);
    }
    ingester_.stop_reading();
    return objects || stop.stop_requested() ? Status() : Failure(objects.error());
  }

  Status close(const std::stop_token& deadline) override {
    ingester_.close(deadline);
    return {};
  }

 private:
  struct Seen {
    std::string version;
    Instant due;  // never, once it has been taken
    unsigned failures = 0;
  };

  void consider(std::span<const Object> objects) {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, Seen> present;
    for (const Object& object : objects) {
      if (!is_input(object)) continue;
      Seen& seen = present[object.name] = std::move(seen_[object.name]);
      if (seen.version != object.version) {
        seen = {object.version};
        // A local file may still be being written; a remote object appears whole.
        if (!inbox_.store->is_remote()) continue;
      }
      if (seen.due > clock_.now()) continue;
      seen.due = Instant::max();
      IncomingFile file = incoming(inbox_, object);
      file.done = [this, object](const Status& status) {
        if (!status) try_later(object);
      };
      ingester_.submit(std::move(file));
    }
    seen_ = std::move(present);
  }

  void try_later(const Object& object) {
    constexpr unsigned most_doublings = 6;
    const std::scoped_lock lock(mutex_);
    Seen& seen = seen_[object.name];
    if (seen.version != object.version) return;
    seen.due =
        clock_.now() + (inbox_.watching.poll_every * (1U << std::min(seen.failures++, most_doublings)));
  }

  const Inbox inbox_;
  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Seen> seen_;
  Ingester ingester_;
};

}  // namespace

std::unique_ptr<Source> ingest_listed(Inbox inbox, const IngestOptions& options,
                                      const formats::FileFormatOptions& format, const Context& context) {
  if (inbox.watching.enabled)
    return std::make_unique<WatchedFiles>(std::move(inbox), options, format, context);
  return std::make_unique<ListedFiles>(std::move(inbox), options, format, context);
}

std::unique_ptr<Source> ingest_twin(Inbox inbox, const IngestOptions& options,
                                    const formats::FileFormatOptions& format, const Context& context) {
  inbox.watching.enabled = true;
  return lifting_stamps(ingest_listed(std::move(inbox), options, format, context), context.lane);
}

}  // namespace weir::connectors
