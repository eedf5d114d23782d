#pragma once

#include "connectors/ingest/ingest_options.hpp"
#include "connectors/sqs/queue.hpp"
#include "formats/message_format.hpp"

// The ways to read a queue. Everything that they are given by reference must outlive the source.

namespace weir::connectors {

struct QueueReading {
  std::unique_ptr<Queue> queue;
  std::string shown;
  Duration hidden_for;

  /// Fails for good if there is no such queue.
  Status reach(const std::stop_token& stop) const {
    return WEIR_TRY(queue->exists(stop)) ? Status()
                                         : fatal("{}: there is no such queue; check `region`", shown);
  }
};

/// Each message is a record.
std::unique_ptr<Source> read_messages(QueueReading reading,
                                      std::shared_ptr<const formats::MessageFormat> format,
                                      const Context& context);

/// Each message that is waiting is a record. All are given back at the end, and none is deleted.
std::unique_ptr<Source> borrow_messages(QueueReading reading,
                                        std::shared_ptr<const formats::MessageFormat> format);

struct NotifiedFiles {
  const IngestOptions& ingest;
  const formats::FileFormatOptions& format;
  const config::Expression& role;
  BucketOptions access;
};

/// Each message is a notification from S3, whose files are ingested.
std::unique_ptr<Source> read_notifications(QueueReading reading, NotifiedFiles files, const Context& context);

}  // namespace weir::connectors
