#pragma once

#include <memory>
#include <string>

#include "config/options.hpp"
#include "formats/delimiter.hpp"
#include "record/batch.hpp"

namespace weir::formats {

/// How a body is written where the carrier marks each record's bounds: a Kafka message, a Redis value, an
/// HTTP body. Any number of threads may use one at once.
class MessageFormat {
 public:
  virtual ~MessageFormat() = default;

  /// Gives each row whose body is the form `bytes` its parsed body, or refuses it. Those bytes lie in
  /// `batch.input()` in the rows' order, each followed by a line end; `MessageBatch` arranges that.
  virtual void decode(Batch& batch) const = 0;

  /// Appends the body of a row that is not a tombstone.
  virtual Status encode(const Row& row, Buffer& out, Arena& scratch) const = 0;

  virtual std::string_view content_type() const = 0;
};

/// For `MessageFormat::decode`: `parse` gives a `Result<Value>` for each body's bytes.
template <class Parse>
void decode_rows(Batch& batch, Parse parse) {
  size_t kept = 0;
  for (Row& row : batch.rows) {
    if (row.body.present()) {
      Result<Value> body = parse(row.body.raw());
      if (!body) [[unlikely]] {
        batch.refuse(row, std::move(body.error().message));
        continue;
      }
      row.body = *body;
    }
    batch.rows[kept++] = row;
  }
  batch.rows.resize(kept);
}

std::shared_ptr<const MessageFormat> json_messages();
/// A body is a string. Anything else is written as JSON.
std::shared_ptr<const MessageFormat> text_messages();
/// A body is a string, or binary if it is not UTF-8. Anything else is written as JSON.
std::shared_ptr<const MessageFormat> raw_messages();

/// The `format` option of a connector that carries messages, with the options of the formats.
class MessageFormatOptions {
 public:
  explicit MessageFormatOptions(std::string default_format = "json") : name_(std::move(default_format)) {}

  /// With `of_changes`, it also takes the formats of change events, for which `make` gives JSON.
  void declare(config::Options& options, bool of_changes = false);
  const std::string& name() const { return name_; }
  /// Call it from the connector's `prepare`; errors are placed at `where`.
  Result<std::shared_ptr<const MessageFormat>> make(const config::Node& where) const;

 private:
  std::string name_;
  Delimiter delimiter_;
  std::vector<std::string> columns_;
};

}  // namespace weir::formats
