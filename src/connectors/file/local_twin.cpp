#include "connectors/file/local_twin.hpp"

#include "connectors/file/local_store.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {

Result<std::optional<TwinFolder>> local_twin(const config::EndpointSpec& spec, const std::string& name) {
  namespace fs = std::filesystem;
  if (spec.named_twin == no_twin) return std::nullopt;
  const std::optional<config::Url> url = WEIR_TRY(twin_url(spec));
  if (!spec.named_twin.empty())
    return TwinFolder::of("", name, resolved_path(spec.url.node.document->folder / (url ? url->path : spec.named_twin)));
  std::error_code error;
  if (name == standard_stream || name.starts_with("/dev/std") || fs::is_other(name, error)) return std::nullopt;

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

std::vector<std::unique_ptr<config::Twin>> local_twins(const std::optional<TwinFolder>& twin, const Lane& lane,
                                                       const formats::FileFormatOptions& format) {
  if (!twin) return {};
  return only(folder_twin(*twin, lane, [&format] { return local_store(format); }));
}

}  // namespace weir::connectors
