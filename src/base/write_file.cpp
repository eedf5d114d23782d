#include "base/write_file.hpp"

#include <fstream>

namespace weir {

Status write_file(const std::filesystem::path& path, std::string_view text, IfPresent if_present) {
  std::error_code ignored;  // opening the file gives the error
  std::filesystem::create_directories(path.parent_path(), ignored);
  std::ofstream file(path, if_present == IfPresent::refuse ? std::ios::noreplace : std::ios::trunc);
  if (file) (file << text).flush();
  if (!file) return fatal("cannot write {}: {}", path.string(), errno_text());
  return {};
}

}  // namespace weir
