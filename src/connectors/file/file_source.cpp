#include <algorithm>

#include "config/component.hpp"
#include "config/registry.hpp"
#include "connectors/file/follower.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/file/local_twin.hpp"
#include "connectors/ingest/listed_files.hpp"
#include "connectors/objects/object_source.hpp"
#include "connectors/objects/watcher.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_source.hpp"

namespace weir::connectors {
namespace {

class FileSourceSpec final : public config::SourceSpec {
 public:
  void declare(config::Options& options) override {
    format_.declare_reading(options);
    options.add("follow", follow_,
                "Keeps reading as files grow, through rotation, and resumes after a restart where it was. "
                "For standard input it only makes the run endless.");
    watching_.declare(options);
    ingest_.declare(options);
    declare_twin(options, *this);
  }

  Status prepare() override {
    const bool standard = url.path == standard_stream;
    if (watching_.enabled && (follow_ || standard))
      return url.node.error("`watch` needs a folder or glob, and does not go with `follow`");
    if (follow_ && !standard && (!format_.type_of(url.path).can_follow() || format_.converts_encoding()))
      return url.node.error(
          "only lines of uncompressed UTF-8 can be followed; `watch: true` reads whole files");
    twin_ = WEIR_TRY(local_input_twin(*this));
    twin_format_ = twin_format(format_);
    if (ingest_.enabled() && (follow_ || standard))
      return url.node.error(
          "`archive` and `reports` need whole files; use a folder, and `watch` to keep reading");
    WEIR_TRY(format_.check(url.node));
    return ingest_.prepare(*this, nullptr);
  }

  bool bounded() const override { return !follow_ && !watching_.enabled; }

  Result<Value> parse_again(const Record& record, Arena& arena) const override {
    return format_.parse_again(record, arena);
  }

  bool reads(std::string_view address) const override {
    if (address == standard_stream) address = "/dev/stdout";
    if (!address.starts_with('/')) return false;
    const std::optional<FileIdentity> output = FileIdentity::of(std::string(address));
    if (url.path == standard_stream) return output && output == FileIdentity::of("/dev/stdin");

    const Selection written = local_selection(url);
    const std::string folder = (std::filesystem::path(resolved_path(written.folder())) / "").string();
    const Selection resolved(folder, written.is_glob() ? written.name().substr(written.folder().size()) : "");
    if (resolved.overlaps(address)) return true;

    // A link can give an input any other name.
    const auto inputs = written.find(*local_store(format_), {});
    return output && inputs && std::ranges::any_of(*inputs, [&](const Object& input) {
             return FileIdentity::of(input.name) == output;
           });
  }

  Result<std::unique_ptr<Source>> open(const Context& context) const override {
    std::shared_ptr<ObjectStore> store = local_store(format_);
    Selection selection = local_selection(url);
    if (ingest_.applies_in(context))
      return ingest_listed({std::move(store), "", std::move(selection), watching_}, ingest_, format_,
                           context);
    if (watching_.enabled)
      return watch_objects(std::move(store), std::move(selection), format_, watching_, context);
    std::error_code error;
    const bool is_stream = url.path == standard_stream || std::filesystem::is_other(selection.name(), error);
    if (follow_ && !is_stream) return follow_files(std::move(selection), format_, context);
    WEIR_TRY(find_some(selection, *store, {}));
    return read_objects(std::move(store), std::move(selection), format_);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return ingest_.twins(lane, local_twins(twin_, lane, format_));
  }

  Result<std::unique_ptr<Source>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    if (ingest_.applies_in(context)) {
      return ingest_twin({local_store(format_), "", twin_->files(context.lane), watching_}, ingest_,
                         twin_format_, context);
    }
    if (!watching_.enabled && twin_format_.type_of(url.path).can_follow() && !format_.converts_encoding())
      return follow_twin(*twin_, twin_format_, context);
    return watch_twin(local_store(format_), *twin_, twin_format_,
                      watching_.enabled ? watching_.poll_every : twin_poll_interval, context);
  }

 private:
  formats::FileFormatOptions format_;
  bool follow_ = false;
  WatchOptions watching_;
  IngestOptions ingest_;
  std::optional<TwinFolder> twin_;
  formats::FileFormatOptions twin_format_;
};

const bool registered = config::Registry<config::SourceSpec>::add<FileSourceSpec>(
    {"file"},
    "Reads a file, every file under a folder, the files that a glob matches, or standard input (`-`).");

}  // namespace
}  // namespace weir::connectors
