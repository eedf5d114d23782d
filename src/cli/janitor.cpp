#include "cli/janitor.hpp"

#include "tools/files/files.hpp"
#include "tools/lanes/purge.hpp"

namespace weir::cli {

std::jthread start_janitor(state::Store& store, std::vector<std::string> files,
                           std::vector<std::string> library_paths) {
  // A file of another machine or user is no news here. The purge says once which twins it could not find.
  const auto read = [folders = std::move(library_paths)](const std::string& file) {
    return tools::files::endpoints(file, {{.library_paths = folders}}).value_or(tools::lanes::Endpoints());
  };
  return tools::lanes::purge_expired_runs(store, {std::move(files), read});
}

}  // namespace weir::cli
