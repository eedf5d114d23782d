#pragma once

#include "config/component.hpp"
#include "config/written_as.hpp"
#include "connectors/objects/folder_twin.hpp"
#include "connectors/objects/object_store.hpp"
#include "formats/file_format.hpp"

namespace weir::connectors {

/// A sink that writes one object, or many under a folder.
class ObjectSinkSpec : public config::SinkSpec, public config::WrittenAs {
 public:
  ObjectSinkSpec() { limits.batch_size = 100'000; }

  void declare(config::Options& options) override;
  void written_as(const config::Node& options) override;
  Status prepare() override;

 protected:
  /// `name` is a folder if it is empty or ends with a slash. Given `path`, it is one in any case.
  Result<std::unique_ptr<Sink>> open_at(std::shared_ptr<ObjectStore> store, std::string name,
                                        const Context& context, const TwinFolder* twin = nullptr) const;

  /// `twin_` must be set.
  Result<std::unique_ptr<Sink>> open_twin_at(std::shared_ptr<ObjectStore> store,
                                             const Context& context) const {
    return open_at(std::move(store), twin_->folder(context.lane), context, &*twin_);
  }

  const formats::FileFormatOptions& format() const { return format_; }
  bool has_path() const { return static_cast<bool>(path_); }

  std::optional<TwinFolder> twin_;  ///< The connector's `prepare` sets it.

 private:
  formats::FileFormatOptions format_;
  config::Expression path_;
  ByteSize roll_size_{size_t{128} << 20};
  std::optional<Duration> roll_every_;
  std::string encoding_options_;  // those that decide which rows are written, and how
};

}  // namespace weir::connectors
