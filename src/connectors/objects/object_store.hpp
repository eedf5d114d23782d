#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "connectors/objects/disk_room.hpp"
#include "formats/byte_stream.hpp"
#include "record/context.hpp"

// What a folder and a bucket have in common. Sources and sinks are written once, against this.

namespace weir::connectors {

struct Object {
  std::string name;  ///< A path or key.
  uint64_t size = 0;
  std::string version;  ///< Changes when the content does.
};

/// An object that is being written. Destroying it discards what was not published.
class ObjectOutput : public formats::ByteSink {
 public:
  /// Makes all that was written durable and visible. It can be called again after `unavailable`.
  virtual Status publish() = 0;

  /// What the object held before, if it is being added to.
  virtual std::unique_ptr<formats::ByteStream> existing() { return nullptr; }

  uint64_t size() const { return size_bytes_; }

 protected:
  uint64_t size_bytes_ = 0;
};

/// Calls may block, and fail soon after their token is requested.
class ObjectStore {
 public:
  /// Told of a failure that a stream will get over by itself.
  using Report = std::function<void(const Error&)>;

  virtual ~ObjectStore() = default;

  /// As messages and origins show the object.
  virtual std::string shown(const std::string& name) const = 0;

  /// Nothing if there is no such object, as when `name` is a folder.
  virtual Result<std::optional<Object>> find(const std::string& name, const std::stop_token& stop) = 0;

  /// The objects under `folder`, which is empty or ends with a slash, in any order. It need not look into the
  /// folders that are not `wanted`.
  virtual Result<std::vector<Object>> list(const std::string& folder,
                                           FunctionRef<bool(std::string_view)> wanted,
                                           const std::stop_token& stop) = 0;

  /// Null if the object is gone.
  virtual Result<std::unique_ptr<formats::ByteStream>> open(const Object& object, const std::stop_token& stop,
                                                            const Report& report) = 0;

  /// `cancel` must outlive the output, and may be replaced between calls.
  virtual Result<std::unique_ptr<ObjectOutput>> create(const std::string& name, Publishing publishing,
                                                       const std::stop_token& cancel) = 0;

  virtual Status remove(const std::string& name, const std::stop_token& stop) = 0;
  /// Removes all that is under `folder`, which ends with a slash. It follows no link.
  virtual Status remove_folder(const std::string& folder, const std::stop_token& stop) = 0;

  /// A remote store cannot append, has no room to keep unpublished objects, and is worth reading ahead.
  virtual bool is_remote() const = 0;

  /// From here on, outputs wait for room on a full disk.
  void wait_for_room(Report report) { full_disk_report_ = std::move(report); }

 protected:
  DiskRoom disk_room(const std::stop_token& cancel) const { return {full_disk_report_, cancel}; }

 private:
  Report full_disk_report_;
};

}  // namespace weir::connectors
