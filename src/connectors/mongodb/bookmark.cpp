#include "connectors/mongodb/bookmark.hpp"

#include <random>
#include <sstream>

#include "base/log.hpp"
#include "connectors/changes/change.hpp"

namespace weir::connectors {

using namespace std::chrono_literals;

BookmarkKeeper::BookmarkKeeper(const Context& context, uint32_t converter, const std::string& group)
    : context_(context),
      latest_key_(fmt::format("generation {}", converter)),
      bookmark_key_(fmt::format("bookmark {} {}", converter, group)),
      reader_key_(fmt::format("reader {} {}", converter, group)),
      id_(fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()())) {}

Result<std::string> BookmarkKeeper::load(const std::string& key) const {
  return WEIR_TRY(context_.positions.load(key)).value_or("");
}

Result<uint32_t> BookmarkKeeper::latest_generation() const {
  uint32_t generation = 0;
  std::istringstream(WEIR_TRY(load(latest_key_))) >> generation;
  return generation;
}

Status BookmarkKeeper::beat() {
  due_ = context_.clock.now() + 500ms;
  return context_.positions.save(reader_key_, fmt::format("{} {}", id_, ++beats_));
}

Result<Bookmark> BookmarkKeeper::await_turn(Inlet& inlet, const std::stop_token& stop) {
  constexpr Duration silence = 3s;
  const bool is_first_turn = beats_ == 0;
  bool is_standby = false;
  std::string seen = WEIR_TRY(load(reader_key_));
  for (Instant since = context_.clock.now(); !seen.starts_with(id_);) {
    if (seen.empty() || context_.clock.now() - since > silence) WEIR_TRY(beat());
    // Of two that claim at once, the later one is found here by both.
    if (!sleep_for(100ms, stop)) return unavailable("cancelled");
    const std::string before = std::exchange(seen, WEIR_TRY(load(reader_key_)));
    if (seen == before || seen.empty() || seen.starts_with(id_)) continue;
    since = context_.clock.now();
    if (std::exchange(is_standby, true)) continue;
    log::info("{}: another reader has this group; waiting as its standby", context_.pipeline);
    inlet.ready();
  }
  if (is_standby) log::info("{}: taking over as the group's reader", context_.pipeline);
  Bookmark bookmark;
  std::istringstream(WEIR_TRY(load(bookmark_key_))) >> bookmark.generation >> bookmark.is_built >>
      bookmark.time >> bookmark.place >> bookmark.token;
  if (bookmark.generation == 0 || bookmark.generation >= WEIR_TRY(latest_generation())) return bookmark;
  if (is_first_turn && !is_standby) return Bookmark();
  return fatal("another group has rebuilt the target; to go back to this one, stop that one first");
}

Result<Bookmark> BookmarkKeeper::start_over(uint64_t time) {
  Bookmark bookmark{
      .generation = next_generation(static_cast<int64_t>(time >> 32), WEIR_TRY(latest_generation())),
      .time = time};
  WEIR_TRY(save(bookmark));
  WEIR_TRY(context_.positions.save(latest_key_, std::to_string(bookmark.generation)));
  return bookmark;
}

Status BookmarkKeeper::save(const Bookmark& bookmark) {
  if (!WEIR_TRY(load(reader_key_)).starts_with(id_))
    return unavailable("another reader has taken over the group");
  WEIR_TRY(beat());
  return context_.positions.save(
      bookmark_key_, fmt::format("{} {:d} {} {} {}", bookmark.generation, bookmark.is_built, bookmark.time,
                                 bookmark.place, bookmark.token));
}

Status BookmarkKeeper::release() { return context_.positions.save(reader_key_, ""); }

}  // namespace weir::connectors
