#include "formats/message_format.hpp"

#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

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

class JsonMessages final : public MessageFormat {
 public:
  void decode(Batch& batch) const override {
    JsonReader reader(batch.input(), batch.arena());
    decode_rows(batch, [&](std::string_view bytes) { return reader.read(bytes); });
  }

  Status encode(const Row& row, Buffer& out, Arena& scratch) const override {
    write_json(row.body, out, scratch);
    return {};
  }

  std::string_view content_type() const override { return "application/json"; }
};

class RawMessages final : public MessageFormat {
 public:
  void decode(Batch& batch) const override {
    decode_rows(batch, [](std::string_view bytes) -> Result<Value> {
      return Value::string_or_bytes(bytes).stable();
    });
  }

  Status encode(const Row& row, Buffer& out, Arena& scratch) const override {
    write_raw(row.body, out, scratch);
    return {};
  }

  std::string_view content_type() const override { return "application/octet-stream"; }
};

}  // namespace

std::shared_ptr<const MessageFormat> json_messages() { return std::make_shared<JsonMessages>(); }
std::shared_ptr<const MessageFormat> raw_messages() { return std::make_shared<RawMessages>(); }

void MessageFormatOptions::declare(config::Options& options) {
  options.add("format", name_, "How each body is written. `raw` leaves its bytes alone.")
      .one_of({"json", "raw"});
}

Result<std::shared_ptr<const MessageFormat>> MessageFormatOptions::make(const config::Node&) const {
  return name_ == "raw" ? raw_messages() : json_messages();
}

}  // namespace weir::formats
