#include "connectors/file/local_twin.hpp"

#include <future>

#include "connectors/file/follower.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/objects/watcher.hpp"
#include "connectors/twins/naming.hpp"
#include "connectors/twins/twin_source.hpp"

namespace weir::connectors {
namespace {

// Runs two endless sources, until either fails.
class BothSources final : public Source {
 public:
  BothSources(std::unique_ptr<Source> first, std::unique_ptr<Source> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  Status run(Inlet& inlet, const std::stop_token& stop) override {
    std::stop_source ending;
    const std::stop_callback on_stop(stop, [&] { ending.request_stop(); });
    const auto run_one = [&](Source& source) {
      Status status;
      try {
        status = source.run(inlet, ending.get_token());
      } catch (const std::exception& error) {
        status = fatal("{}", error.what());
      }
      ending.request_stop();
      return status;
    };
    std::future<Status> second = std::async(std::launch::async, run_one, std::ref(*second_));
    WEIR_TRY(run_one(*first_));
    return second.get();
  }

  Status close(const std::stop_token& deadline) override {
    WEIR_TRY(first_->close(deadline));
    return second_->close(deadline);
  }

 private:
  std::unique_ptr<Source> first_;
  std::unique_ptr<Source> second_;
};

}  // namespace

Result<std::optional<TwinFolder>> local_twin(const config::EndpointSpec& spec, const std::string& name) {
  namespace fs = std::filesystem;
  if (spec.named_twin == no_twin) return std::nullopt;
  const std::optional<config::Url> url = WEIR_TRY(twin_url(spec));
  if (!spec.named_twin.empty())
    return TwinFolder::of(
        "", name, resolved_path(spec.url.node.document->folder / (url ? url->path : spec.named_twin)));
  std::error_code error;
  if (name == standard_stream || name.starts_with("/dev/std") || fs::is_other(name, error))
    return std::nullopt;

  // The last part keeps its spelling, so that the twin of a link is beside the link.
  fs::path path = fs::absolute(name.empty() ? "./" : name, error).lexically_normal();
  const bool is_folder = !path.has_filename();
  if (is_folder) path = path.parent_path();
  path = fs::path(resolved_path(path.parent_path())) / path.filename();
  return TwinFolder::of("", (is_folder ? path / "" : path).string(), "");
}

Result<std::optional<TwinFolder>> local_input_twin(const config::EndpointSpec& spec) {
  const Selection input = local_selection(spec.url);
  std::error_code error;
  const bool is_folder = !std::filesystem::is_regular_file(input.name(), error) &&
                         (input.is_glob() || std::filesystem::is_directory(input.name(), error));
  return local_twin(spec, is_folder ? input.folder() : input.name());
}

std::vector<std::unique_ptr<config::Twin>> local_twins(const std::optional<TwinFolder>& twin,
                                                       const Lane& lane,
                                                       const formats::FileFormatOptions& format) {
  if (!twin) return {};
  return only(folder_twin(*twin, lane, [&format] { return local_store(format); }));
}

std::unique_ptr<Source> follow_twin(const TwinFolder& twin, const formats::FileFormatOptions& format,
                                    const Context& context) {
  const Selection files = twin.files(context.lane);
  const WatchOptions others{.enabled = true, .poll_every = twin_poll_interval, .skips_lines = true};
  return lifting_stamps(
      std::make_unique<BothSources>(follow_files(files, format, context),
                                    watch_objects(local_store(format), files, format, others, context)),
      context.lane);
}

}  // namespace weir::connectors
