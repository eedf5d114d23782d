#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/options.hpp"
#include "config/registry.hpp"

namespace weir::config {

class EndpointSpec;

/// A kind of YAML file that users write. `weir init`, `check`, `schema` and `reference` serve every kind that
/// registers itself in `FileKinds`.
class FileKind {
 public:
  struct Sample {
    std::string name;
    std::string text;
  };

  virtual ~FileKind() = default;

  /// An object: the options at the top of such a file.
  virtual Shape shape() const = 0;

  /// Reads the file as its command would, and opens nothing.
  virtual Status check(const Node& document, Scope& scope) const = 0;

  /// The endpoints whose twins a test run of this file uses, for `weir lane plan` and `weir lane purge`.
  virtual Result<std::vector<std::shared_ptr<const EndpointSpec>>> endpoints(const Node& /*document*/,
                                                                             Scope& /*scope*/) const {
    return {};
  }

  /// A working file called `name`, and after it any files that it needs in the same folder.
  virtual std::vector<Sample> samples(const std::filesystem::path& name) const = 0;

  /// Whether it is another kind with other samples, and so needs no reference page.
  virtual bool is_only_a_sample() const { return false; }

  /// The command that takes such a file: "run".
  virtual std::string_view command() const = 0;
};

using FileKinds = Registry<FileKind>;

}  // namespace weir::config
