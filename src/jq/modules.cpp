#include "jq/modules.hpp"

#include <algorithm>

#include "base/byte_order_mark.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "jq/unicode.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/limits.hpp"

namespace weir::jq {
namespace {

namespace fs = std::filesystem;

bool lies_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative =
      fs::absolute(path).lexically_normal().lexically_relative(fs::absolute(folder).lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

// The metadata's `search` comes first, and is relative to the importing module or to each library path.
std::vector<fs::path> folders_to_search(const Syntax& import, const fs::path& importer,
                                        std::span<const std::string> library_paths) {
  std::vector<fs::path> folders;
  const std::vector<Syntax>& metadata = import.parts[1].parts;
  for (size_t i = 0; i < metadata.size(); i += 2) {
    if (metadata[i].text != "search") continue;
    if (!importer.empty()) folders.push_back(importer.parent_path() / metadata[i + 1].text);
    for (const fs::path library : library_paths) folders.push_back(library / metadata[i + 1].text);
  }
  folders.insert(folders.end(), library_paths.begin(), library_paths.end());
  return folders;
}

}  // namespace

ModuleFile read_module(const Syntax& import, const fs::path& importer,
                       std::span<const std::string> library_paths) {
  const fs::path name = import.text;
  if (name.empty() || name.is_absolute() || std::ranges::contains(name, fs::path(".."))) {
    throw SourceFault{fmt::format("the module \"{}\" must be a path within a library folder, without \"..\"",
                                  printable(import.text)),
                      import.offset};
  }
  const char* extension = import.parts[0].rule == Syntax::Rule::variable ? ".json" : ".jq";
  for (const fs::path& folder : folders_to_search(import, importer, library_paths)) {
    for (fs::path path : {folder / name, folder / name / name.filename()}) {
      path += extension;
      std::error_code ignored;
      const auto holds_it = [&](const std::string& library) {
        return lies_within(path, library.empty() ? "." : library);
      };
      if (!std::ranges::any_of(library_paths, holds_it) || !fs::is_regular_file(path, ignored)) continue;
      Result<std::string> text = read_file(path, max_record_bytes);
      if (!text) throw SourceFault{text.error().message, import.offset};
      return {path.lexically_normal(), std::string(without_byte_order_mark(*text))};
    }
  }
  const std::string where =
      library_paths.empty() ? "no library folder is given (-L)" : "looked in " + join(library_paths, ", ");
  throw SourceFault{fmt::format("module not found: {}{}; {}", printable(import.text), extension, where),
                    import.offset};
}

Value parse_data_module(const Syntax& import, const ModuleFile& file, Arena& arena) {
  ArrayBuilder documents(arena);
  const Result<Value> whole = parse_json(file.text, arena);
  if (whole) {
    documents.add(*whole);
    return documents.finish();
  }
  for (const std::string_view line : split(file.text, '\n')) {
    if (trim(line).empty()) continue;
    const Result<Value> document = parse_json(line, arena);
    if (!document) {
      throw SourceFault{fmt::format("{} is neither one JSON document nor JSON lines: {}", file.path.string(),
                                    whole.error().message),
                        import.offset};
    }
    documents.add(*document);
  }
  return documents.finish();
}

LineAndColumn locate(std::string_view source, size_t offset) {
  const std::string_view before = source.substr(0, offset);
  return {static_cast<size_t>(std::ranges::count(before, '\n')) + 1,
          count_code_points(before.substr(before.rfind('\n') + 1)) + 1};
}

}  // namespace weir::jq
