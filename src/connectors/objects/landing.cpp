#include "connectors/objects/landing.hpp"

#include <algorithm>
#include <ranges>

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

// A target that names a file lends its name in place of "part".
std::string Landing::name_of(const Destination& destination, int64_t range, std::string_view target) const {
  std::string_view stem = target;
  if (stem.ends_with(destination.extension)) stem.remove_suffix(destination.extension.size());
  return fmt::format("{}{}-{}{}{}", stem, target.empty() || target.ends_with('/') ? "part" : "", id_,
                     range == 1 ? "" : fmt::format("-{}", range), destination.extension);
}

Status Landing::open(Part& part, const Destination& destination, const std::string& name) const {
  for (const auto& [store, folder] : destination.folders)
    part.copies.outputs.push_back(WEIR_TRY(store->create(folder + name, Publishing::at_end, cancel_)));
  part.writer = WEIR_TRY(destination.encoder->begin(part.copies, nullptr));
  return {};
}

Status Landing::finish_before(int64_t range, Parts& parts) {
  while (!parts.open.empty() && parts.open.begin()->first.first < range) {
    Part& part = parts.open.begin()->second;
    parts.held_bytes -= part.writer->held_bytes();
    WEIR_TRY(part.writer->finish());
    parts.finished.append_range(part.copies.outputs | std::views::as_rvalue);
    parts.open.erase(parts.open.begin());
  }
  return {};
}

Status Landing::write(const Destination& destination, int64_t range, std::span<Message* const> messages) {
  std::unique_lock lock(mutex_);
  Parts& parts = parts_[&destination];
  lock.unlock();

  const std::string target(messages[0]->target);
  const auto [entry, is_new] = parts.open.try_emplace({range, target});
  if (is_new) {
    WEIR_TRY(open(entry->second, destination, name_of(destination, range, target)));
    parts.has_first_range[target] |= range == 1;
  }
  formats::FileWriter& writer = *entry->second.writer;
  parts.held_bytes -= writer.held_bytes();
  WEIR_TRY(writer.write(messages));
  parts.held_bytes += writer.held_bytes();
  WEIR_TRY(finish_before(std::min<int64_t>(open_from_, range), parts));
  if (parts.held_bytes < most_held_bytes) return {};
  for (Part& part : parts.open | std::views::values) WEIR_TRY(part.writer->flush());
  parts.held_bytes = 0;
  return {};
}

// In a lake that was written without ranges, the first range's name holds all the rows. A role that may only
// write cannot look, which is no reason to stop.
Status Landing::remove_first_range(const Destination& destination, std::string_view target) const {
  for (const auto& [store, folder] : destination.folders) {
    const std::string name = folder + name_of(destination, 1, target);
    if (store->find(name, cancel_).value_or(std::nullopt)) WEIR_TRY(store->remove(name, cancel_));
  }
  return {};
}

Status Landing::publish(FunctionRef<Status(FunctionRef<Status()>)> persist) {
  // Encoding comes first, so that the objects and then the report follow each other closely.
  for (Parts& parts : parts_ | std::views::values) WEIR_TRY(finish_before(INT64_MAX, parts));
  for (const auto& [destination, parts] : parts_) {
    for (const auto& output : parts.finished) WEIR_TRY(persist([&] { return output->publish(); }));
    for (const auto& [target, has_first] : parts.has_first_range) {
      if (!has_first) WEIR_TRY(persist([&] { return remove_first_range(*destination, target); }));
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
