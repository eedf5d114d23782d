#include "formats/file_format.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/delimited/encoder.hpp"
#include "formats/delimited/messages.hpp"
#include "formats/delimited/reader.hpp"
#include "formats/delimited/refused_row.hpp"
#include "formats/json_documents.hpp"
#include "formats/json_file.hpp"
#include "formats/key_values.hpp"
#include "formats/lines.hpp"
#include "formats/memory_stream.hpp"
#include "formats/message_batch.hpp"
#include "formats/parquet/parquet.hpp"
#include "formats/text_encoder.hpp"
#include "formats/text_encoding.hpp"
#include "formats/whole_file.hpp"

namespace weir::formats {
namespace {

template <class T>
struct Naming {
  T value;
  std::string_view option;
  std::array<std::string_view, 3> extensions;  // the first is the one written
};

constexpr std::array formats = std::to_array<Naming<Format>>({
    {Format::json_lines, "jsonl", {".jsonl", ".ndjson", ".jsonlines"}},
    {Format::json, "json", {".json"}},
    {Format::text, "text", {".txt"}},
    {Format::csv, "csv", {".csv"}},
    {Format::tsv, "tsv", {".tsv", ".tab"}},
    {Format::key_values, "kv", {".kv"}},
    {Format::raw, "raw", {".bin"}},
    {Format::parquet, "parquet", {".parquet", ".pq"}},
});

constexpr std::array compressions = std::to_array<Naming<Compression>>({
    {Compression::none, "none", {}},
    {Compression::gzip, "gzip", {".gz", ".gzip"}},
    {Compression::zstd, "zstd", {".zst", ".zstd"}},
});

std::vector<std::string> choices(const auto& namings) {
  std::vector<std::string> names;
  names.reserve(namings.size());
  for (const auto& naming : namings) names.emplace_back(naming.option);
  return names;
}

// Takes a known extension off `name`, also where the option overrules it.
template <class T, size_t count>
T choose(const std::array<Naming<T>, count>& namings, std::string_view option, std::string_view& name) {
  T chosen{};
  const std::string_view extension = name.substr(std::min(name.size(), name.rfind('.')));
  for (const Naming<T>& naming : namings) {
    const bool named = !extension.empty() && std::ranges::contains(naming.extensions, extension);
    if (named) name.remove_suffix(extension.size());
    if (option.empty() ? named : option == naming.option) chosen = naming.value;
  }
  return chosen;
}

template <class T, size_t count>
std::string extension_of(const std::array<Naming<T>, count>& namings, T value) {
  return std::string(std::ranges::find(namings, value, &Naming<T>::value)->extensions[0]);
}

Result<std::string_view> converted(const std::string& encoding, std::string_view bytes, Arena& arena) {
  const auto stream = to_utf8(encoding, std::make_unique<MemoryStream>(bytes));
  const size_t room = 4 * bytes.size();  // no character is longer
  char* text = arena.allocate<char>(room);
  size_t size = 0;
  while (const size_t count = WEIR_TRY(stream->read({text + size, room - size}))) size += count;
  return std::string_view(text, size);
}

}  // namespace

std::string FileType::extension() const {
  return extension_of(formats, format == Format::unnamed ? Format::json_lines : format) +
         extension_of(compressions, format == Format::parquet ? Compression::none : compression);
}

bool FileType::can_follow() const {
  return compression == Compression::none && format != Format::raw && format != Format::parquet;
}

void FileFormatOptions::declare_shared(config::Options& options) {
  options.add("format", format_, "By default the file's extension says, and without a known one it is JSON.")
      .one_of(choices(formats));
  options.add("compression", compression_, "By default the file's extension says: `.gz` or `.zst`.")
      .one_of(choices(compressions));
  options.add(
      "delimiter", delimiter_,
      "What stands between fields. In `kv` it is `|`. CSV is written with commas, and read with whichever "
      "of `,`, `;`, tab and `|` the file has.");
  options.add("header", delimited_.header, "Whether a CSV or TSV file has a row of names.");
  options.add("columns", delimited_.columns, "The names of a CSV or TSV file's columns, in their order.");
  options.add(
      "escape_formulas", delimited_.dialect.guards_formulas,
      "In CSV and TSV, text that a spreadsheet would run as a formula is written after an apostrophe, "
      "which reading takes off again.");
}

void FileFormatOptions::declare_reading(config::Options& options) {
  declare_shared(options);
  options.add("encoding", encoding_,
              "The text's encoding if it is not UTF-8, as iconv names it: `windows-1252`, `utf-16`.");
  options.add("skip_lines", delimited_.skip_lines,
              "How many lines stand above the header of CSV or TSV. By default a title is recognised.");
  options.add("quotes", delimited_.dialect.quotes, "If false, a `\"` in CSV or TSV is text like any other.");
}

void FileFormatOptions::declare_writing(config::Options& options) {
  declare_shared(options);
  options.add(
      "schema", schema_,
      "A Parquet file's columns, each with its type: `string`, `int32`, `int64`, `double`, `boolean`, "
      "`timestamp`, `date`, `decimal(P,S)`, `binary` or `json`. By default they follow from the records.");
}

Status FileFormatOptions::check(const config::Node& where) const {
  if (converts_encoding() && !is_known_encoding(encoding_))
    return where.error("unknown encoding \"{}\"; `iconv --list` names those that there are", encoding_);
  for (const auto& [name, type] : schema_) {
    if (const auto parsed = parse_column_type(type); !parsed)
      return where.error("schema: {}: {}", name, parsed.error().message);
  }
  return {};
}

FileType FileFormatOptions::type_of(std::string_view name) const {
  const std::string lower = to_lower(name);
  std::string_view rest = lower;
  const Compression compression = choose(compressions, compression_, rest);
  const Format format = choose(formats, format_, rest);
  return {format == Format::raw && raw_as_text_ ? Format::text : format, compression};
}

FileFormatOptions FileFormatOptions::with_text_fields(std::span<const std::string_view> names) const {
  FileFormatOptions wider = *this;
  wider.raw_as_text_ = true;
  wider.delimited_.header |= delimited_.columns.empty();  // or else nothing would name them
  for (const std::string_view name : names) {
    if (!delimited_.columns.empty()) wider.delimited_.columns.emplace_back(name);
    if (!schema_.empty()) wider.schema_.emplace_back(name, "string");
  }
  return wider;
}

DelimitedOptions FileFormatOptions::delimited(Format format) const {
  DelimitedOptions options = delimited_;
  options.dialect.delimiter = delimiter_.character.value_or(format == Format::tsv ? '\t' : ',');
  options.delimiter_is_given = delimiter_.character.has_value();
  return options;
}

std::shared_ptr<const MessageFormat> FileFormatOptions::line_format(Format format) const {
  if (format == Format::key_values)
    return key_value_messages(delimiter_.character.value_or(usual_pair_delimiter));
  return format == Format::text ? text_messages() : json_messages();
}

Result<std::unique_ptr<RecordReader>> FileFormatOptions::reader(Input input, FileType type) const {
  const bool followed = input.bytes->may_grow();
  // In Parquet, `compression` names the codec inside, which the file itself tells.
  if (type.format == Format::parquet) return read_parquet(std::move(input));
  input.bytes = decompress(type.compression, std::move(input.bytes));
  if (converts_encoding()) input.bytes = to_utf8(encoding_, std::move(input.bytes));
  if (type.format == Format::raw) return read_whole_file(std::move(input));
  if (type.format == Format::csv || type.format == Format::tsv)
    return read_delimited(std::move(input), delimited(type.format));
  if (type.format == Format::json && !followed) return read_json_file(std::move(input));
  if (type.format == Format::unnamed && !followed) return read_json_documents(ChunkReader(std::move(input)));
  return read_lines(std::move(input), line_format(type.format),
                    type.format == Format::text ? BlankLines::keep : BlankLines::skip);
}

Result<Value> FileFormatOptions::parse_again(const Record& record, Arena& arena) const {
  const Format format = type_of(record.origin->name).format;
  if (format == Format::parquet) return bad_record("a row of Parquet has no bytes of its own to parse");
  std::string_view bytes = record.bytes;
  // Bytes that are UTF-8 were converted when they were first read, or need not be.
  if (converts_encoding() && !is_utf8(bytes)) bytes = WEIR_TRY(converted(encoding_, bytes, arena));
  if (format == Format::csv || format == Format::tsv) {
    const auto layout = WEIR_TRY(layout_of_refused(*record.origin, delimited(format), arena));
    return parse_message(delimited_messages(layout), bytes, arena);
  }
  return parse_message(format == Format::raw ? raw_messages() : line_format(format), bytes, arena);
}

Result<std::unique_ptr<FileEncoder>> FileFormatOptions::encoder(FileType type, FileShapes shapes,
                                                                Provenance provenance) const {
  const bool is_delimited = type.format == Format::csv || type.format == Format::tsv;
  if (!schema_.empty() && type.format != Format::parquet) return config_error("`schema` is only for Parquet");
  if (!delimited_.columns.empty() && !is_delimited)
    return config_error("`columns` is only for CSV and TSV; Parquet takes `schema`");
  if (is_delimited) return delimited_encoder(delimited(type.format), type.compression, shapes);
  if (type.format == Format::raw) return text_encoder(raw_messages(), {}, type.compression);
  if (type.format == Format::parquet) {
    ParquetOptions options{.provenance = provenance};
    if (!compression_.empty() || type.compression != Compression::none)
      options.compression = type.compression;
    for (const auto& [name, text] : schema_)
      options.schema.emplace_back(name, WEIR_TRY(parse_column_type(text)));
    return parquet_encoder(options);
  }
  return text_encoder(line_format(type.format), type.format == Format::json ? as_json_array : as_lines,
                      type.compression);
}

}  // namespace weir::formats
