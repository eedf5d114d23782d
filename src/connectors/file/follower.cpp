#include "connectors/file/follower.hpp"

#include <fcntl.h>

#include <algorithm>
#include <list>

#include "connectors/file/followed_file.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/stores/room.hpp"

namespace weir::connectors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view position_key = "files";
constexpr Duration read_every = 20ms;
constexpr Duration list_every = 200ms;
constexpr Duration save_every = 500ms;
// A program goes on writing to its renamed log until it is told to open a new one.
constexpr Duration rotated_file_patience = 5s;

Descriptor open_file(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// Where rotation has put the bookmarked file: beside its old name, renamed or else copied.
Descriptor find_rotated(const Bookmark& bookmark) {
  const fs::path path = bookmark.path;
  Descriptor copy;
  std::error_code error;
  for (fs::directory_iterator entry(path.parent_path(), error); !error && entry != end(entry);
       entry.increment(error)) {
    const std::optional<FileIdentity> identity = FileIdentity::of(entry->path());
    if (!identity) continue;
    const bool same = identity->inode == bookmark.inode;
    const bool named_alike = entry->path().filename() != path.filename() &&
                             entry->path().filename().string().starts_with(path.stem().string());
    if (!same && !(named_alike && bookmark.head_bytes > 0)) continue;
    Descriptor file = open_file(entry->path());
    if (!file || !bookmark.fits(file)) continue;
    if (same) return file;
    copy = std::move(file);
  }
  return copy;
}

class Follower final : public Source {
 public:
  Follower(Selection selection, const formats::FileFormatOptions& format, const Context& context)
      : selection_(std::move(selection)),
        format_(format),
        clock_(context.clock),
        positions_(context.positions) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    if (!saved_) WEIR_TRY(resume());
    WEIR_TRY(list(inlet));
    inlet.ready();
    for (Instant listed = clock_.now(); !stop.stop_requested();) {
      bool any = false;
      for (auto tail = tails_.begin(); tail != tails_.end(); ++tail)
        any |= WEIR_TRY(catch_up(tail, inlet, stop));
      tails_.remove_if([](const Tail& tail) { return tail.is_done(); });
      save_if_due(inlet);
      if (!any) sleep_for(read_every, stop);
      if (clock_.now() - listed < list_every) continue;
      WEIR_TRY(list(inlet));
      listed = clock_.now();
    }
    return {};
  }

  Status close(const std::stop_token& /*deadline*/) override { return saved_ ? save() : Status(); }

 private:
  struct Tail {
    std::unique_ptr<FollowedFile> file;
    Instant last_active;
    bool selected = true;
    bool ended = false;

    bool is_done() const { return ended && file->settled().place.offset == file->read_so_far().place.offset; }
  };
  using Tails = std::list<Tail>;  // a rotated file comes before the one that took its name

  Status add(Tails::iterator before, Descriptor file, Bookmark bookmark) {
    tails_.insert(
        before, {WEIR_TRY(FollowedFile::open(std::move(file), std::move(bookmark), format_)), clock_.now()});
    return {};
  }

  Status resume() {
    const std::string text = WEIR_TRY(positions_.load(position_key)).value_or("");
    const std::vector<Bookmark> bookmarks = Bookmark::from_text(text);
    for (const Bookmark& bookmark : bookmarks) {
      Descriptor file = open_file(bookmark.path);
      const bool in_place =
          file && FileIdentity::of(bookmark.path).value_or(FileIdentity()).inode == bookmark.inode;
      if (!in_place || !bookmark.fits(file)) file = find_rotated(bookmark);
      if (file) WEIR_TRY(add(tails_.end(), std::move(file), bookmark));
    }
    saved_ = text;
    return {};
  }

  Status list(Inlet& inlet) {
    for (Tail& tail : tails_) {
      if (std::exchange(tail.selected, false)) tail.last_active = clock_.now();
    }
    for (const Object& object : WEIR_TRY(selection_.find(*local_store(format_), {}))) {
      const std::optional<FileIdentity> identity = FileIdentity::of(object.name);
      // Rotated logs are often compressed, and were read before they were.
      if (!identity || !format_.type_of(object.name).can_follow()) continue;
      const auto known = std::ranges::find_if(
          tails_, [&](const Tail& tail) { return !tail.ended && tail.file->inode() == identity->inode; });
      if (known != tails_.end()) {
        known->selected = true;
      } else if (Descriptor file = open_file(object.name)) {
        WEIR_TRY(add(tails_.end(), std::move(file), {resolved_path(object.name)}));
      } else if (errno != ENOENT) {
        inlet.report(unavailable("cannot read {}: {}", object.name, errno_text()).error());
      }
    }
    return {};
  }

  // Reads what the file holds now, so that a busy one does not starve the others. Returns whether there was
  // any.
  Result<bool> catch_up(Tails::iterator tail, Inlet& inlet, const std::stop_token& stop) {
    FollowedFile& file = *tail->file;
    const bool last_time = !tail->selected && clock_.now() - tail->last_active > rotated_file_patience;
    if (last_time) file.stop_growing();
    const uint64_t size = file.size();
    bool any = false;
    while (!tail->ended && await_room(inlet, stop)) {
      if (file.truncated()) {
        WEIR_TRY(start_again(tail));
        return true;
      }
      std::optional<Batch> batch = WEIR_TRY(file.next());
      tail->ended = !batch && last_time;
      if (!batch) break;
      inlet.push(std::move(*batch));
      any = true;
      if (!last_time) tail->last_active = clock_.now();
      save_if_due(inlet);
      if (!last_time && file.read_so_far().place.offset >= size) break;
    }
    return any;
  }

  // The next listing takes the truncated file for a new one. What was unread may be in a copy.
  Status start_again(Tails::iterator tail) {
    tail->ended = true;
    const Bookmark bookmark = tail->file->read_so_far();
    Descriptor copy = find_rotated(bookmark);
    return copy ? add(std::next(tail), std::move(copy), bookmark) : Status();
  }

  void save_if_due(Inlet& inlet) {
    if (clock_.now() - last_saved_ < save_every) return;
    last_saved_ = clock_.now();
    if (const Status status = save(); !status) inlet.report(status.error());
  }

  Status save() {
    std::vector<Bookmark> bookmarks;
    for (const Tail& tail : tails_) bookmarks.push_back(tail.file->settled());
    std::string text = Bookmark::to_text(bookmarks);
    if (text != saved_) WEIR_TRY(positions_.save(position_key, text));
    saved_ = std::move(text);
    return {};
  }

  Selection selection_;
  const formats::FileFormatOptions& format_;
  const Clock& clock_;
  Positions& positions_;
  Tails tails_;
  std::optional<std::string> saved_;  // nothing until the positions are loaded
  Instant last_saved_;
};

}  // namespace

std::unique_ptr<Source> follow_files(Selection selection, const formats::FileFormatOptions& format,
                                     const Context& context) {
  return std::make_unique<Follower>(std::move(selection), format, context);
}

}  // namespace weir::connectors
