#include "connectors/objects/landing.hpp"

#include <algorithm>

namespace weir::connectors {
namespace {

// For one file and sink, over all the partitions that its rows are sorted into.
constexpr size_t most_held_bytes = size_t{48} << 20;

struct Directory {
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, std::weak_ptr<Landings>> by_lane;
};

Directory& directory() {
  static Directory all;
  return all;
}

}  // namespace

Status Landing::Copies::write(std::span<const std::string_view> pieces) {
  for (const auto& output : outputs) WEIR_TRY(output->write(pieces));
  return {};
}

Result<std::unique_ptr<formats::ByteStream>> Landing::Copies::start_over() {
  std::unique_ptr<formats::ByteStream> written;
  for (const auto& output : outputs) written = WEIR_TRY(output->start_over());
  return written;
}

Status Landing::open(Part& part, const Destination& destination, std::string_view target) const {
  // A target that names a file lends its name in place of "part".
  std::string_view stem = target;
  if (stem.ends_with(destination.extension)) stem.remove_suffix(destination.extension.size());
  const std::string name = fmt::format(
      "{}{}-{}{}", stem, target.empty() || target.ends_with('/') ? "part" : "", id_, destination.extension);
  for (const auto& [store, folder] : destination.folders)
    part.copies.outputs.push_back(WEIR_TRY(store->create(folder + name, Publishing::at_end, cancel_)));
  part.writer = WEIR_TRY(destination.encoder->begin(part.copies, nullptr));
  return {};
}

Status Landing::write(const Destination& destination, std::span<Message* const> messages) {
  std::unique_lock lock(mutex_);
  Parts& parts = parts_[&destination];
  lock.unlock();

  const auto [entry, is_new] = parts.by_target.try_emplace(std::string(messages[0]->target));
  if (is_new) WEIR_TRY(open(entry->second, destination, entry->first));
  formats::FileWriter& writer = *entry->second.writer;
  parts.held_bytes -= writer.held_bytes();
  WEIR_TRY(writer.write(messages));
  parts.held_bytes += writer.held_bytes();
  if (parts.held_bytes < most_held_bytes) return {};
  for (auto& [target, part] : parts.by_target) WEIR_TRY(part.writer->flush());
  parts.held_bytes = 0;
  return {};
}

Status Landing::publish(FunctionRef<Status(FunctionRef<Status()>)> persist) {
  for (auto& [destination, parts] : parts_) {
    for (auto& [target, part] : parts.by_target) {
      WEIR_TRY(part.writer->finish());
      for (const auto& output : part.copies.outputs) WEIR_TRY(persist([&] { return output->publish(); }));
    }
  }
  parts_.clear();
  return {};
}

std::shared_ptr<Landings> Landings::create(const Context& context) {
  auto landings = std::make_shared<Landings>();
  const std::scoped_lock lock(directory().mutex);
  std::erase_if(directory().by_lane, [](const auto& entry) { return entry.second.expired(); });
  directory().by_lane[{context.pipeline, context.lane.run()}] = landings;
  return landings;
}

std::shared_ptr<Landings> Landings::find(const Context& context) {
  const std::scoped_lock lock(directory().mutex);
  const auto found = directory().by_lane.find({context.pipeline, context.lane.run()});
  auto landings = found == directory().by_lane.end() ? nullptr : found->second.lock();
  if (landings == nullptr) return nullptr;
  const std::scoped_lock own(landings->mutex_);
  return landings->sealed_ ? nullptr : landings;
}

const Destination* Landings::join(Destination wanted) {
  const std::scoped_lock lock(mutex_);
  for (const auto& earlier : destinations_) {
    if (earlier->signature != wanted.signature) continue;
    earlier->folders.append_range(wanted.folders);
    return nullptr;
  }
  return destinations_.emplace_back(std::make_unique<Destination>(std::move(wanted))).get();
}

void Landings::seal() {
  const std::scoped_lock lock(mutex_);
  sealed_ = true;
}

std::vector<std::string> Landings::folders() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> shown;
  for (const auto& destination : destinations_) {
    for (const auto& [store, name] : destination->folders) shown.push_back(store->shown(name));
  }
  return shown;
}

void Landings::begin(const std::string& origin, std::shared_ptr<Landing> landing) {
  const std::scoped_lock lock(mutex_);
  open_[origin] = std::move(landing);
}

void Landings::end(const std::string& origin) {
  const std::scoped_lock lock(mutex_);
  open_.erase(origin);
}

std::shared_ptr<Landing> Landings::of(std::string_view origin) const {
  const std::scoped_lock lock(mutex_);
  const auto found = open_.find(origin);
  return found == open_.end() ? nullptr : found->second;
}

}  // namespace weir::connectors
