#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/secret.hpp"
#include "config/node.hpp"

namespace weir::config {

/// An endpoint's address: `scheme://user:password@hosts/path?query`, `scheme:path`, a bare path, or `-`.
struct Url {
  std::string scheme;  ///< In lower case; "file" for a bare path and for `-`.
  std::string user;
  Secret password;
  std::string hosts;  ///< As written; it can be a list: "a:9092,b:9092".
  /// After hosts: decoded, with its leading slash. Otherwise a local path exactly as written.
  std::string path;
  std::vector<std::pair<std::string, std::string>> query;

  /// All of it, with any password, for a library that takes a URL. `redact` hides the secrets in it.
  std::string text;
  /// Without credentials or the query: for messages, and to tell whether two endpoints are the same.
  std::string shown;

  /// Where it was written, for errors.
  Node node;

  static Result<Url> parse(const Node& node);

  /// `path` as a local file, relative to the file that names it.
  std::filesystem::path local_path() const { return node.document->folder / path; }
};

}  // namespace weir::config
