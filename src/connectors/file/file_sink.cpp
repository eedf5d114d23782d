#include "config/registry.hpp"
#include "connectors/file/local_store.hpp"
#include "connectors/file/local_twin.hpp"
#include "connectors/objects/object_sink.hpp"

namespace weir::connectors {
namespace {

class FileSinkSpec final : public ObjectSinkSpec {
 public:
  Status prepare() override {
    if (is_standard() && has_path()) return url.node.error("`path` needs a folder, not standard output");
    twin_ = WEIR_TRY(local_twin(*this, name()));
    return ObjectSinkSpec::prepare();
  }

  std::string address() const override {
    if (is_standard()) return url.path;
    std::string path = resolved_path(name());
    if (is_folder() && !path.ends_with('/')) path += '/';
    return has_path() ? path.append(any_name) : path;
  }

  Result<std::unique_ptr<Sink>> open(const Context& context) const override {
    return open_at(local_store(format()), name(), context);
  }

  std::vector<std::unique_ptr<config::Twin>> twins(const Lane& lane) const override {
    return local_twins(twin_, lane, format());
  }

  Result<std::unique_ptr<Sink>> open_twin(const Context& context) const override {
    if (!twin_) return nullptr;
    return open_twin_at(local_store(format()), context);
  }

 private:
  bool is_standard() const { return url.path == standard_stream; }

  bool is_folder() const {
    std::error_code error;
    return !is_standard() &&
           (url.path.ends_with('/') || has_path() || std::filesystem::is_directory(url.local_path(), error));
  }

  std::string name() const {
    const std::string path = local_selection(url).name();
    return is_folder() && !path.ends_with('/') ? path + '/' : path;
  }
};

const bool registered = config::Registry<config::SinkSpec>::add<FileSinkSpec>(
    {"file"},
    "Writes a file, rolled files in a folder (`out/`), or standard output (`-`). A finite run publishes its "
    "output only at its end; an endless one appends, and syncs before it acknowledges.");

}  // namespace
}  // namespace weir::connectors
