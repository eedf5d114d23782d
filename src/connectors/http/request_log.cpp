#include "connectors/http/request_log.hpp"

#include <fcntl.h>

#include "base/clock.hpp"
#include "base/time_text.hpp"
#include "clients/http/fields.hpp"
#include "connectors/http/credentials.hpp"
#include "formats/message_batch.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"

namespace weir::connectors {

Result<std::unique_ptr<RequestLog>> RequestLog::open(const std::filesystem::path& path,
                                                     std::shared_ptr<const formats::MessageFormat> format) {
  auto log = std::make_unique<RequestLog>();
  log->path_ = path;
  log->format_ = std::move(format);
  log->file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log->file_) return fatal("cannot open the request log {}: {}", path.string(), errno_text());
  return log;
}

void RequestLog::add(Value request, std::span<const Header> headers, std::string_view event) {
  Arena arena;
  const Result<Value> body = formats::parse_message(format_, event, arena);
  if (!body) return;  // its sender is told so
  request = without_credentials(request, arena);
  ObjectBuilder fields(arena);
  for (const auto& [name, value] : headers) {
    if (!http::names_a_credential(name)) fields.set(name, Value::string_or_bytes(value.value_or("")));
  }
  const std::string time = format_time(Timestamp::from_units(Clock::system().epoch_ms(), 1000));
  ObjectBuilder line(arena);
  line.set("time", Value::string(time));
  for (const std::string_view name : {"method", "path", "query"}) line.set(name, request.get(name, arena));
  line.set("headers", fields.finish());
  line.set(body->form() == Value::Form::bytes ? "body_base64" : "body", *body);
  write_json(line.finish(), lines_, arena);
  lines_.push_back('\n');
}

void RequestLog::flush() {
  if (lines_.empty()) return;
  const bool written = std::cmp_equal(::write(file_.get(), lines_.data(), lines_.size()), lines_.size());
  if (!written && throttle_.allows())
    log::warning("requests are missing from {}, which cannot be written: {}", path_.string(), errno_text());
  lines_.clear();
}

}  // namespace weir::connectors
