#include "formats/message_format.hpp"

#include "base/text.hpp"
#include "formats/delimited/messages.hpp"
#include "formats/key_values.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"

namespace weir::formats {
namespace {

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

class RawMessages : public MessageFormat {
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

class TextMessages final : public RawMessages {
 public:
  void decode(Batch& batch) const override {
    const bool all_utf8 = is_utf8(batch.input().view());
    decode_rows(batch, [&](std::string_view bytes) -> Result<Value> {
      if (all_utf8 || is_utf8(bytes)) return Value::string(bytes).stable();
      return bad_record("the text is not UTF-8; a file can be given an `encoding`");
    });
  }

  std::string_view content_type() const override { return "text/plain; charset=utf-8"; }
};

}  // namespace

std::shared_ptr<const MessageFormat> text_messages() { return std::make_shared<TextMessages>(); }
std::shared_ptr<const MessageFormat> json_messages() { return std::make_shared<JsonMessages>(); }
std::shared_ptr<const MessageFormat> raw_messages() { return std::make_shared<RawMessages>(); }

void MessageFormatOptions::declare(config::Options& options, bool of_changes) {
  std::vector<std::string> names{"json", "text", "kv", "csv", "tsv", "raw"};
  if (of_changes) names.insert(names.end(), {"debezium", "couchbase"});
  options
      .add("format", name_,
           "How each body is written: as JSON, as a string of `text`, as `kv` pairs such as `id:7|site=0`, "
           "as one `csv` or `tsv` row, or `raw`, which leaves its bytes alone.")
      .one_of(std::move(names));
  options.add("delimiter", delimiter_,
              "What stands between the fields of `kv`, by default `|`, or of `csv`.");
  options.add("columns", columns_, "The names of the fields of `csv` or `tsv`, in their order.");
}

Result<std::shared_ptr<const MessageFormat>> MessageFormatOptions::make(const config::Node& where) const {
  if (name_ == "csv" || name_ == "tsv") {
    if (columns_.empty())
      return where.error("a {} message has no header, so list its fields in `columns`", name_);
    const auto layout = std::make_shared<DelimitedLayout>(Dialect{
        .delimiter = delimiter_.character.value_or(name_ == "csv" ? ',' : '\t'), .guards_formulas = false});
    for (const std::string& name : columns_) layout->columns.add_distinct(name);
    return delimited_messages(layout);
  }
  if (!columns_.empty()) return where.error("`columns` is only for the formats csv and tsv");
  if (name_ == "kv") return key_value_messages(delimiter_.character.value_or(usual_pair_delimiter));
  if (delimiter_.character) return where.error("`delimiter` is only for the formats kv, csv and tsv");
  if (name_ == "text") return text_messages();
  return name_ == "raw" ? raw_messages() : json_messages();
}

}  // namespace weir::formats
