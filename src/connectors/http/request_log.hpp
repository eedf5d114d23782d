#pragma once

#include <filesystem>
#include <memory>

#include "base/file.hpp"
#include "base/log.hpp"
#include "formats/message_format.hpp"
#include "record/row.hpp"

namespace weir::connectors {

/// A listener's log: a JSON line for each event, with its request's method, path, query and headers. A log
/// that cannot be written is reported, and never fails a request.
class RequestLog {
 public:
  static Result<std::unique_ptr<RequestLog>> open(const std::filesystem::path& path,
                                                  std::shared_ptr<const formats::MessageFormat> format);

  /// `request` has the members of `$meta`.
  void add(Value request, std::span<const Header> headers, std::string_view event);
  void flush();

 private:
  std::filesystem::path path_;
  std::shared_ptr<const formats::MessageFormat> format_;
  Descriptor file_;
  Buffer lines_;
  log::Throttle throttle_;
};

}  // namespace weir::connectors
