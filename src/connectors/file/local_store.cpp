#include "connectors/file/local_store.hpp"

#include <fcntl.h>

#include <cerrno>
#include <set>

#include "connectors/file/local_output.hpp"
#include "connectors/file/marked_write.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::connectors {
namespace {

namespace fs = std::filesystem;

Object describe(std::string name, const struct stat& status) {
  return {std::move(name), static_cast<uint64_t>(status.st_size),
          fmt::format("{}-{}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec)};
}

struct Walk {
  FunctionRef<bool(std::string_view)> wanted;
  std::vector<Object> files;
  std::set<FileIdentity> folders;  // links can form a circle

  Status enter(const std::string& folder) {
    const fs::path path = folder.empty() ? "." : folder;
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !folders.insert(FileIdentity::of(status)).second) return {};
    std::error_code error;
    for (fs::directory_iterator entry(path, error); !error && entry != end(entry); entry.increment(error)) {
      std::string name = folder + entry->path().filename().string();
      if (::stat(name.c_str(), &status) != 0) {
        if (errno == ENOENT) continue;
        return fatal("cannot read {}: {}", name, errno_text());
      }
      if (S_ISDIR(status.st_mode) && wanted(name)) WEIR_TRY(enter(name + '/'));
      if (S_ISREG(status.st_mode)) files.push_back(describe(std::move(name), status));
    }
    if (error && error != std::errc::no_such_file_or_directory)
      return fatal("cannot list {}: {}", path.string(), error.message());
    return {};
  }
};

class LocalStore final : public ObjectStore {
 public:
  explicit LocalStore(const formats::FileFormatOptions& format) : format_(format) {}

  std::string shown(const std::string& name) const override {
    return name == standard_stream ? "standard input" : name;
  }

  Result<std::optional<Object>> find(const std::string& name, const std::stop_token&) override {
    struct stat status{};
    if ((name == standard_stream ? ::fstat(STDIN_FILENO, &status) : ::stat(name.c_str(), &status)) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      return config_error("cannot read {}: {}", shown(name), errno_text());
    }
    if (S_ISDIR(status.st_mode)) return std::nullopt;
    return describe(name, status);
  }

  Result<std::vector<Object>> list(const std::string& folder, FunctionRef<bool(std::string_view)> wanted,
                                   const std::stop_token&) override {
    Walk walk{wanted};
    WEIR_TRY(walk.enter(folder));
    return std::move(walk.files);
  }

  Result<std::unique_ptr<formats::ByteStream>> open(const Object& object, const std::stop_token& stop,
                                                    const Report&) override {
    // Opening a named pipe would otherwise wait for its writer, deaf to `stop`.
    Descriptor file(object.name == standard_stream
                        ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : ::open(object.name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file && errno == ENOENT) return nullptr;
    if (!file) return fatal("cannot read {}: {}", shown(object.name), errno_text());
    return std::make_unique<formats::DescriptorStream>(std::move(file), stop);
  }

  Result<std::unique_ptr<ObjectOutput>> create(const std::string& name, Publishing publishing,
                                               const std::stop_token& cancel) override {
    struct stat status{};
    if (name == standard_stream || name == "/dev/stdout") return standard_output(cancel);
    if (name == "/dev/stderr" || (::stat(name.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
      return device_output(name, cancel);
    if (publishing == Publishing::at_end) return replacing_output(name, disk_room(cancel));
    mend_once(fs::absolute(name).parent_path());
    return appending_output(name, format_.type_of(name), disk_room(cancel));
  }

  Status remove(const std::string& name, const std::stop_token&) override {
    if (::unlink(name.c_str()) != 0 && errno != ENOENT)
      return fatal("cannot remove {}: {}", name, errno_text());
    return {};
  }

  Status remove_folder(const std::string& folder, const std::stop_token&) override {
    std::error_code error;
    fs::remove_all(fs::path(folder).parent_path(), error);
    if (error) return fatal("cannot remove {}: {}", folder, error.message());
    return {};
  }

  bool is_remote() const override { return false; }

 private:
  void mend_once(const fs::path& folder) {
    constexpr size_t most_remembered = 10'000;
    if (mended_.size() == most_remembered) mended_.clear();
    if (mended_.insert(folder).second) drop_unfinished_writes(folder);
  }

  const formats::FileFormatOptions& format_;
  std::set<fs::path> mended_;  // only a sink's own thread appends
};

}  // namespace

std::shared_ptr<ObjectStore> local_store(const formats::FileFormatOptions& format) {
  return std::make_shared<LocalStore>(format);
}

Selection local_selection(const config::Url& url) {
  if (url.path == standard_stream || url.path.starts_with('/')) return {"", url.path};
  const std::string base = url.node.document->folder / "";
  return {base == "./" ? "" : base, url.path};
}

std::optional<FileIdentity> FileIdentity::of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return of(status);
}

std::string resolved_path(const fs::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path target = fs::absolute(path.empty() ? "." : path, error);
  // A link to a file that does not exist yet is followed too.
  for (int i = 0; i < most_links && fs::is_symlink(target, error); ++i)
    target = target.parent_path() / fs::read_symlink(target, error);
  const fs::path resolved = fs::weakly_canonical(target, error);
  return error ? target : resolved;
}

}  // namespace weir::connectors
