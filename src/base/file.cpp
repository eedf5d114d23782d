#include "base/file.hpp"

#include <fcntl.h>

#include <array>

#include "base/units.hpp"

namespace weir {

Result<std::string> read_file(const std::filesystem::path& path, size_t limit_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content;
  std::array<char, 16384> block{};
  while (content.size() <= limit_bytes) {
    const ssize_t count = file ? ::read(file.get(), block.data(), block.size()) : -1;
    if (count < 0) return config_error("cannot read {}: {}", path.string(), errno_text());
    if (count == 0) return content;
    content.append(block.data(), count);
  }
  return config_error("{} is larger than the limit of {}", path.string(), format_size(limit_bytes));
}

}  // namespace weir
