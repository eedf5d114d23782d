#include "base/module.hpp"

#include <dlfcn.h>

#include <filesystem>

namespace weir {

Result<const void*> load_module_symbol(std::string_view name, const std::string& symbol) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe", error).parent_path() /
                                     fmt::format("libweir_{}.so", name);
  void* library = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const void* address = library == nullptr ? nullptr : ::dlsym(library, symbol.c_str());
  if (address != nullptr) return address;
  return fatal("cannot load the {} module, which belongs beside the program: {}", name, ::dlerror());
}

}  // namespace weir
