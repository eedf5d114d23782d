#pragma once

#include "connectors/objects/object_store.hpp"
#include "formats/file_format.hpp"
#include "record/driving_inlet.hpp"

namespace weir::connectors {

/// Cuts one object into batches, until `take` returns false. `take` is also told how many of the object's
/// bytes have been read. `bytes` is null if the object is gone. With a `driver`, the reading and `take` are
/// done on its workers.
Status read_object(std::unique_ptr<formats::ByteStream> bytes, const std::string& shown,
                   const formats::FileFormatOptions& format, FunctionRef<bool(Batch, uint64_t)> take,
                   DrivingInlet* driver = nullptr);

/// A dead letter for a file that cannot be read to its end, so that it neither stops the rest nor is missed.
Batch unreadable_object(const std::string& shown, std::string reason);

}  // namespace weir::connectors
