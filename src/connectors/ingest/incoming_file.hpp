#pragma once

#include <functional>

#include "config/expression.hpp"
#include "connectors/objects/object_store.hpp"

namespace weir::connectors {

/// A file to ingest, as a listing or a notification gave it.
struct IncomingFile {
  std::shared_ptr<ObjectStore> store;
  Object object;
  std::string bucket;  ///< Empty for a local file.
  std::string name;    ///< Its path under the source's folder; for a notification, its bucket and key.
  std::string role;    ///< With which its sender's buckets are reached, if any.

  /// The object may have changed since, and its bucket is a customer's, which is not waited for.
  bool notified = false;
  /// Called once, on any thread. After an error the file has to come again.
  std::move_only_function<void(Status)> done;

  /// What rows, dead letters and reports call it. It does not depend on where the program was started.
  std::string origin() const { return bucket.empty() ? name : store->shown(object.name); }
  /// `name` as a path that stays inside a folder, is not hidden, and fits any store.
  std::string safe_name() const;
};

/// `{bucket, key}`, for expressions that choose by the file. Nothing if the result is null.
Result<std::optional<std::string>> choose_for_file(const config::Expression& expression,
                                                   std::string_view bucket, std::string_view key);

/// 32 hexadecimal digits that stand for the text.
std::string digest(std::string_view text);
/// The same for all that the stream holds.
Result<std::string> digest(formats::ByteStream& bytes);

/// Writes all that `from` holds to each of `to`.
Status copy_stream(formats::ByteStream& from, FunctionRef<Status(std::string_view)> to);

}  // namespace weir::connectors
