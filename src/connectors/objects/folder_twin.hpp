#pragma once

#include <functional>

#include "config/twin.hpp"
#include "connectors/objects/selection.hpp"
#include "formats/file_format.hpp"
#include "record/source.hpp"

namespace weir::connectors {

/// The twin of a file, folder or prefix: a folder beside it, with a folder for each run.
struct TwinFolder {
  std::string store;   ///< What precedes a name in an address: "s3://bucket/", or nothing for a local one.
  std::string place;   ///< "out_test/".
  std::string ending;  ///< For a single file, its extensions. Files with one stem share a place.

  /// `name` is production's, and is a folder if it ends with a slash. `named` is the place that the user
  /// chose, if any. Nothing for the root, which has nothing beside it.
  static std::optional<TwinFolder> of(std::string store, std::string_view name, std::string named);

  std::string folder(const Lane& lane) const { return place + lane.run() + '/'; }
  Selection files(const Lane& lane) const { return {folder(lane), ending.empty() ? "" : "*" + ending}; }
};

using OpenStore = std::function<Result<std::shared_ptr<ObjectStore>>()>;

std::unique_ptr<config::Twin> folder_twin(TwinFolder folder, const Lane& lane, OpenStore open_store);

/// `format` with room for the stamps.
formats::FileFormatOptions twin_format(const formats::FileFormatOptions& format);

/// Puts the stamps into each record, in the way that `format` allows.
std::unique_ptr<formats::FileEncoder> stamping_encoder(std::unique_ptr<formats::FileEncoder> encoder,
                                                       formats::Format format, const Lane& lane);

/// Reads each file of a run once it is whole. `format` is a `twin_format`, and must outlive the source.
std::unique_ptr<Source> watch_twin(std::shared_ptr<ObjectStore> store, const TwinFolder& twin,
                                   const formats::FileFormatOptions& format, Duration poll_every,
                                   const Context& context);

}  // namespace weir::connectors
