#include "tools/files/files.hpp"

#include <algorithm>

#include "base/write_file.hpp"

namespace weir::tools::files {
namespace {

// The kind that knows most of its keys. With only `from` and `to` it is a pipeline.
const config::FileKinds::Entry& kind_of(const config::Node& document) {
  const auto options_used = [&](const config::FileKinds::Entry& kind) {
    const auto is_used = [&](const config::Option& option) { return document.find(option.name) != nullptr; };
    return std::pair(std::ranges::count_if(kind.make()->shape().members->all(), is_used),
                     kind.names.front() == "pipeline");
  };
  return *std::ranges::max_element(config::FileKinds::entries(), {}, options_used);
}

}  // namespace

Result<std::vector<std::filesystem::path>> write_samples(const config::FileKind& kind,
                                                         const std::filesystem::path& path) {
  const std::vector<config::FileKind::Sample> samples = kind.samples(path.filename());
  std::vector<std::filesystem::path> paths;
  for (const auto& sample : samples) {
    const std::filesystem::path& target = paths.emplace_back(path.parent_path() / sample.name);
    std::error_code ignored;
    if (std::filesystem::exists(std::filesystem::symlink_status(target, ignored))) {
      return config_error("{} exists already, and is left as it is; name another file", target.string());
    }
  }
  for (size_t i = 0; i < samples.size(); ++i)
    WEIR_TRY(write_file(paths[i], samples[i].text, IfPresent::refuse));
  return paths;
}

Result<std::string> check(const std::filesystem::path& path, config::Scope scope) {
  const config::Node document = WEIR_TRY(config::load_yaml_file(path));
  const config::FileKinds::Entry& kind = kind_of(document);
  WEIR_TRY(kind.make()->check(document, scope));
  return kind.names.front();
}

Result<std::vector<std::shared_ptr<const config::EndpointSpec>>> endpoints(const std::filesystem::path& path,
                                                                           config::Scope scope) {
  const config::Node document = WEIR_TRY(config::load_yaml_file(path));
  return kind_of(document).make()->endpoints(document, scope);
}

}  // namespace weir::tools::files
