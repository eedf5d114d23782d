#pragma once

#include <string>

#include "cli/command.hpp"
#include "config/file_kind.hpp"

namespace weir::cli {

/// The argument KIND, of the commands that serve every kind of file.
class FileKindArgument {
 public:
  void declare(Arguments& arguments) {
    std::vector<std::string> names;
    for (const auto& kind : config::FileKinds::entries()) names.append_range(kind.names);
    arguments.add("KIND", name_, "The kind of file. The default is a pipeline.").one_of(std::move(names));
  }

  const config::FileKinds::Entry& entry() const {
    return **config::FileKinds::find(name_, "kind of file", {});
  }

 private:
  std::string name_ = "pipeline";
};

}  // namespace weir::cli
