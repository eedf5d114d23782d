#include "formats/file_format.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/lines.hpp"
#include "formats/text_encoder.hpp"
#include "formats/text_encoding.hpp"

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
    {Format::text, "text", {".txt"}},
});

constexpr std::array compressions = std::to_array<Naming<Compression>>({
    {Compression::none, "none", {}},
    {Compression::gzip, "gzip", {".gz", ".gzip"}},
    {Compression::zstd, "zstd", {".zst", ".zstd"}},
});

std::vector<std::string> choices(const auto& namings) {
  std::vector<std::string> names;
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

}  // namespace

std::string FileType::extension() const {
  return extension_of(formats, format == Format::unnamed ? Format::json_lines : format) +
         extension_of(compressions, compression);
}

bool FileType::can_follow() const {
  return compression == Compression::none && format != Format::raw && format != Format::parquet;
}

void FileFormatOptions::declare_shared(config::Options& options) {
  options.add("format", format_, "By default the file's extension says, and without a known one it is JSON.")
      .one_of(choices(formats));
  options.add("compression", compression_, "By default the file's extension says: `.gz` or `.zst`.")
      .one_of(choices(compressions));
}

void FileFormatOptions::declare_reading(config::Options& options) {
  declare_shared(options);
  options.add("encoding", encoding_,
              "The text's encoding if it is not UTF-8, as iconv names it: `windows-1252`, `utf-16`.");
}

void FileFormatOptions::declare_writing(config::Options& options) { declare_shared(options); }

Status FileFormatOptions::check(const config::Node& where) const {
  if (converts_encoding() && !is_known_encoding(encoding_))
    return where.error("unknown encoding \"{}\"; `iconv --list` names those that there are", encoding_);
  return {};
}

FileType FileFormatOptions::type_of(std::string_view name) const {
  const std::string lower = to_lower(name);
  std::string_view rest = lower;
  const Compression compression = choose(compressions, compression_, rest);
  return {choose(formats, format_, rest), compression};
}

Result<std::unique_ptr<RecordReader>> FileFormatOptions::reader(Input input, FileType type) const {
  input.bytes = decompress(type.compression, std::move(input.bytes));
  if (converts_encoding()) input.bytes = to_utf8(encoding_, std::move(input.bytes));
  if (type.format == Format::text) return read_lines(std::move(input), raw_messages(), BlankLines::keep);
  return read_lines(std::move(input), json_messages(), BlankLines::skip);
}

Result<std::unique_ptr<FileEncoder>> FileFormatOptions::encoder(FileType type) const {
  return text_encoder(type.format == Format::text ? raw_messages() : json_messages(), as_lines,
                      type.compression);
}

}  // namespace weir::formats
