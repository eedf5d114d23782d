#include "connectors/file/local_output.hpp"

#include <fcntl.h>

#include <cerrno>
#include <mutex>
#include <random>

#include "connectors/file/local_store.hpp"
#include "connectors/file/marked_write.hpp"
#include "connectors/file/torn_end.hpp"
#include "formats/descriptor_stream.hpp"

namespace weir::connectors {
namespace {

namespace fs = std::filesystem;

constexpr mode_t new_file_mode = 0666;  // less the umask

Failure cannot_write(std::string_view name) { return fatal("cannot write {}: {}", name, errno_text()); }

uint64_t total_size(std::span<const std::string_view> pieces) {
  uint64_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  return size;
}

std::string descriptor_path(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

// A file's name is durable only once its folder is.
bool sync_folder(const fs::path& folder) {
  const Descriptor handle(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return !handle || ::fsync(handle.get()) == 0 || errno == EINVAL;
}

Status make_folder(const fs::path& folder, const DiskRoom& room) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return {};
  WEIR_TRY(make_folder(folder.parent_path(), room));
  const auto make = [&] {
    fs::create_directory(folder, error);
    errno = error.value();
    return !error;
  };
  if (!room.attempt(folder.native(), make))
    return fatal("cannot make the folder {}: {}", folder.string(), error.message());
  if (!sync_folder(folder.parent_path())) return cannot_write(folder.string());
  return {};
}

// A link stays, and what it points to is replaced.
fs::path followed(const std::string& name) {
  std::error_code error;
  return fs::is_symlink(name, error) ? fs::path(resolved_path(name)) : fs::absolute(name, error);
}

class ReplacingOutput final : public ObjectOutput {
 public:
  ReplacingOutput(std::string name, DiskRoom room)
      : name_(std::move(name)), path_(followed(name_)), room_(std::move(room)) {}
  ~ReplacingOutput() override { remove_temporary(); }

  Status open() {
    WEIR_TRY(make_folder(path_.parent_path(), room_));
    struct stat old{};
    const bool replaces = ::stat(path_.c_str(), &old) == 0;
    if (replaces && ::access(path_.c_str(), W_OK) != 0) return cannot_write(name_);
    const mode_t mode = replaces ? old.st_mode & ACCESSPERMS : new_file_mode;
    if (!room_.attempt(name_, [&] { return create(mode); })) return cannot_write(name_);
    if (replaces) {
      std::ignore = ::fchown(file_.get(), old.st_uid, old.st_gid);  // only root may give a file away
      ::fchmod(file_.get(), mode);
    }
    return {};
  }

  Status write(std::span<const std::string_view> pieces) override {
    constexpr uint64_t writeback_bytes = uint64_t{16} << 20;
    if (!room_.attempt(name_, [&] { return append_all_or_nothing(file_, pieces); }))
      return cannot_write(name_);
    const uint64_t before = std::exchange(size_bytes_, size_bytes_ + total_size(pieces));
    // The disk starts early, so that the final sync has little left to wait for.
    if (before / writeback_bytes != size_bytes_ / writeback_bytes)
      ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return {};
  }

  bool can_start_over() const override { return true; }

  Result<std::unique_ptr<formats::ByteStream>> start_over() override {
    ::lseek(file_.get(), 0, SEEK_SET);
    auto written = std::make_unique<formats::DescriptorStream>(std::move(file_));
    remove_temporary();
    size_bytes_ = 0;
    WEIR_TRY(open());
    return written;
  }

  Status publish() override {
    if (::fsync(file_.get()) != 0) return cannot_write(name_);
    if (temporary_.empty() && !link_to(path_)) {
      if (errno != EEXIST) return cannot_write(name_);
      choose_temporary();
      if (!link_to(temporary_)) return cannot_write(name_);
    }
    if (!temporary_.empty() && ::rename(temporary_.c_str(), path_.c_str()) != 0) return cannot_write(name_);
    temporary_.clear();
    if (!sync_folder(path_.parent_path())) return cannot_write(name_);
    return {};
  }

 private:
  bool create(mode_t mode) {
    temporary_.clear();
    file_ = Descriptor(::open(path_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode));
    if (!file_) {  // not every file system has files without a name
      choose_temporary();
      file_ = Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
    }
    return static_cast<bool>(file_);
  }

  bool link_to(const fs::path& path) const {
    const std::string nameless = descriptor_path(file_.get());
    return room_.attempt(name_, [&] {
      return ::linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
    });
  }

  // Hidden, so that no source takes it for input.
  void choose_temporary() {
    std::random_device random;
    temporary_ = path_.parent_path() / fmt::format(".weir-{:08x}{:08x}.tmp", random(), random());
  }

  void remove_temporary() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
    temporary_.clear();
  }

  std::string name_;
  fs::path path_;
  DiskRoom room_;
  fs::path temporary_;
  Descriptor file_;
};

class AppendingOutput final : public ObjectOutput {
 public:
  AppendingOutput(std::string name, formats::FileType type, DiskRoom room)
      : name_(std::move(name)), type_(type), room_(std::move(room)) {}

  Status open() {
    const fs::path folder = fs::path(resolved_path(name_)).parent_path();
    WEIR_TRY(make_folder(folder, room_));
    const auto create = [&] {
      file_ = Descriptor(::open(name_.c_str(), O_CREAT | O_APPEND | O_RDWR | O_CLOEXEC, new_file_mode));
      return static_cast<bool>(file_);
    };
    if (!room_.attempt(name_, create) || !sync_folder(folder)) return cannot_write(name_);
    Status mended =
        drop_unfinished_write(file_, name_).and_then([&] { return mend_torn_end(file_, name_, type_); });
    if (!mended) return within(name_, std::move(mended.error()));
    size_bytes_ = ::lseek(file_.get(), 0, SEEK_END);
    return {};
  }

  std::unique_ptr<formats::ByteStream> existing() override {
    if (size_bytes_ == 0) return nullptr;
    return std::make_unique<formats::DescriptorStream>(
        Descriptor(::open(descriptor_path(file_.get()).c_str(), O_RDONLY | O_CLOEXEC)));
  }

  Status write(std::span<const std::string_view> pieces) override {
    if (!room_.attempt(name_, [&] { return append_marked(file_, pieces); })) return cannot_write(name_);
    size_bytes_ += total_size(pieces);
    return {};
  }

  Status publish() override { return ::fdatasync(file_.get()) == 0 ? Status() : cannot_write(name_); }

 private:
  std::string name_;
  formats::FileType type_;
  DiskRoom room_;
  Descriptor file_;
};

class StreamOutput final : public ObjectOutput {
 public:
  StreamOutput(std::string name, Descriptor stream, const std::stop_token& cancel)
      : name_(std::move(name)), stream_(std::move(stream)), cancel_(cancel) {}

  Status write(std::span<const std::string_view> pieces) override {
    WEIR_TRY(wait_for_reader());
    // Several sinks can share a stream, and a pipe would mix their lines.
    static std::mutex standard_output_mutex;
    std::unique_lock turn(standard_output_mutex, std::defer_lock);
    if (name_ == standard_output_name) turn.lock();
    if (formats::write_all(stream_.get(), pieces, cancel_)) return {};
    return errno == EPIPE ? fatal("{} was closed", name_) : cannot_write(name_);
  }

  Status publish() override { return {}; }

  static constexpr std::string_view standard_output_name = "standard output";

 private:
  Status wait_for_reader() {
    while (!stream_) {
      stream_ = Descriptor(::open(name_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK));
      if (!stream_ && (errno != ENXIO || !fs::is_fifo(name_))) return cannot_write(name_);
      if (!stream_ && !sleep_for(std::chrono::milliseconds(20), cancel_))
        return fatal("nothing reads from {}", name_);
    }
    return {};
  }

  std::string name_;
  Descriptor stream_;
  const std::stop_token& cancel_;
};

template <class Output>
Result<std::unique_ptr<ObjectOutput>> opened(std::unique_ptr<Output> output) {
  WEIR_TRY(output->open());
  return output;
}

}  // namespace

Result<std::unique_ptr<ObjectOutput>> replacing_output(const std::string& path, DiskRoom room) {
  return opened(std::make_unique<ReplacingOutput>(path, std::move(room)));
}

Result<std::unique_ptr<ObjectOutput>> appending_output(const std::string& path, formats::FileType type,
                                                       DiskRoom room) {
  return opened(std::make_unique<AppendingOutput>(path, type, std::move(room)));
}

Result<std::unique_ptr<ObjectOutput>> device_output(const std::string& path, const std::stop_token& cancel) {
  if (std::error_code error; fs::is_directory(path, error))
    return fatal("cannot write {}: it is a folder", path);
  return std::make_unique<StreamOutput>(path, Descriptor(), cancel);
}

Result<std::unique_ptr<ObjectOutput>> standard_output(const std::stop_token& cancel) {
  constexpr int pipe_bytes = 1 << 20;
  const std::string name(StreamOutput::standard_output_name);
  // A pipe is opened anew, so that it can be non-blocking without being so for the processes that share it.
  Descriptor stream;
  if (::fcntl(STDOUT_FILENO, F_GETPIPE_SZ) > 0) {
    ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, pipe_bytes);
    stream = Descriptor(::open(descriptor_path(STDOUT_FILENO).c_str(), O_WRONLY | O_CLOEXEC | O_NONBLOCK));
  }
  if (!stream) stream = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!stream) return cannot_write(name);
  return std::make_unique<StreamOutput>(name, std::move(stream), cancel);
}

}  // namespace weir::connectors
