#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/byte_order_mark.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/time_text.hpp"
#include "base/write_file.hpp"
#include "config/node_value.hpp"
#include "flags/coercion.hpp"
#include "flags/storage.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "record/limits.hpp"

namespace weir::flags {
namespace {

namespace fs = std::filesystem;

// Each member on a line of its own, so that the file stays fit for version control.
std::string indented(Value value, Arena& arena, const std::string& margin = {}) {
  if (!value.is(Kind::object) || value.size(arena) == 0) return to_json(value);
  const std::string inner = margin + "  ";
  std::vector<std::string> lines;
  for (const Member& member : value.members(arena))
    lines.push_back(
        fmt::format("{}{}: {}", inner, to_json(member.key), indented(member.value, arena, inner)));
  return fmt::format("{{\n{}\n{}}}", join(lines, ",\n"), margin);
}

// Readers see the old text or the new, never a part.
Status replace_file(const fs::path& path, std::string_view text) {
  const fs::path draft = path.string() + ".new";
  WEIR_TRY(write_file(draft, text, IfPresent::replace));
  std::error_code error;
  if (const fs::file_status old = fs::status(path, error); !error)
    fs::permissions(draft, old.permissions(), error);
  const Descriptor written(::open(draft.c_str(), O_RDONLY | O_CLOEXEC));
  if (::fsync(written.get()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0) return {};
  return fatal("cannot write {}: {}", path.string(), errno_text());
}

class FileStorage final : public Storage {
 public:
  explicit FileStorage(fs::path path) : path_(std::move(path)) {}

  std::string name() const override { return path_; }

  Result<std::string> stamp() override {
    struct stat status{};
    if (::stat(path_.c_str(), &status) != 0) return config_error("cannot read {}: {}", name(), errno_text());
    return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
  }

  Result<std::shared_ptr<const FlagSet>> load() override {
    Arena arena;
    return compile(WEIR_TRY(read_document(arena)), arena);
  }

  Result<History> history(const std::string& flag) override {
    Arena arena;
    const Value document = WEIR_TRY(read_document(arena));
    const std::string log = WEIR_TRY(read_log());
    return WEIR_TRY(history_of(flag, document, log, arena)).history;
  }

  Result<Revision> change(const std::string& flag, Edit edit) override {
    if (is_yaml())
      return config_error("weir would lose the comments of {}; edit it yourself, or keep flags in JSON",
                          name());
    const Descriptor lock = WEIR_TRY(lock_folder());
    Arena arena;
    Value document = WEIR_TRY(exists(path_) ? read_document(arena) : parse_json(R"({"flags": {}})", arena));
    std::string log = WEIR_TRY(read_log());
    auto [history, logged] = WEIR_TRY(history_of(flag, document, log, arena));
    Revision revision = WEIR_TRY(edit(history));

    const Value flags = with_member(document.get("flags", arena), Value::string(flag),
                                    WEIR_TRY(parse_json(revision.definition, arena)), arena);
    document = with_member(document, Value::string("flags"), flags, arena);
    WEIR_TRY(compile(document, arena));
    append(history, std::move(revision));
    for (const Revision& added : std::span(history).subspan(logged))
      log += to_json(added.to_value(flag, arena)) + '\n';
    WEIR_TRY(replace_file(real_path(), indented(document, arena) + '\n'));
    WEIR_TRY(replace_file(log_path(), log));
    return history.back();
  }

 private:
  struct Past {
    History history;
    size_t logged = 0;  // the rest is an edit by hand
  };

  static bool exists(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }
  bool is_yaml() const { return path_.extension() == ".yaml" || path_.extension() == ".yml"; }
  fs::path log_path() const { return real_path().string() + ".history"; }

  fs::path real_path() const {
    std::error_code error;
    const fs::path real = fs::weakly_canonical(fs::absolute(path_), error);
    return error ? path_ : real;
  }

  // The file itself is replaced, so a lock on it would not last.
  Result<Descriptor> lock_folder() const {
    Descriptor folder(::open(real_path().parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder && ::flock(folder.get(), LOCK_EX) == 0) return folder;
    return fatal("cannot lock the folder of {}: {}", name(), errno_text());
  }

  Result<Value> read_json(Arena& arena) const {
    const std::string text = WEIR_TRY(read_file(path_, max_record_bytes));
    const Result<Value> document = parse_json(without_byte_order_mark(text), arena);
    return document ? document : config_error("{}: {}", name(), document.error().message);
  }

  Result<Value> read_document(Arena& arena) const {
    const Value document = is_yaml() ? config::to_value(WEIR_TRY(config::load_yaml_file(path_)), arena)
                                     : WEIR_TRY(read_json(arena));
    if (document.is(Kind::object) && document.get("flags", arena).is(Kind::object)) return document;
    return config_error(R"({}: expected an object whose "flags" maps names to definitions)", name());
  }

  Result<std::string> read_log() const {
    return exists(log_path()) ? read_file(log_path(), max_record_bytes) : std::string();
  }

  Result<std::shared_ptr<const FlagSet>> compile(Value document, Arena& arena) const {
    auto flags = std::make_shared<FlagSet>();
    for (const Member& member : document.get("flags", arena).members(arena)) {
      const Status added = flags->add(member.name(), member.value, document.get("$evaluators", arena));
      if (!added) return within(name(), added.error());
    }
    return flags;
  }

  Result<Past> history_of(const std::string& flag, Value document, std::string_view log, Arena& arena) const {
    History history;
    for (const std::string_view line : split(log, '\n')) {
      if (trim(line).empty()) continue;
      const Value entry = parse_json(line, arena).value_or(Value());
      if (!entry.is(Kind::object)) return config_error("{} is damaged; remove it", log_path().string());
      const auto text = [&](std::string_view member) { return to_text(entry.get(member, arena), arena); };
      if (text("flag") != flag) continue;
      const double previous = to_number(entry.get("previous", arena), arena);
      const bool is_earlier = previous >= 0 && previous <= static_cast<double>(history.size());
      history.emplace_back(history.size() + 1, is_earlier ? static_cast<int64_t>(previous) : 0,
                           parse_time(text("time")).value_or(Timestamp()).epoch_ms(),
                           std::string(text("reason")), to_json(entry.get("definition", arena)));
    }
    const size_t logged = history.size();
    if (const Value now = document.get("flags", arena).get(flag, arena); now.present())
      append(history,
             {.previous = std::ssize(history), .reason = "found in the file", .definition = to_json(now)});
    return Past{std::move(history), logged};
  }

  fs::path path_;
};

}  // namespace

std::unique_ptr<Storage> storage_in(fs::path file) { return std::make_unique<FileStorage>(std::move(file)); }

}  // namespace weir::flags
