#pragma once

#include <map>
#include <string>
#include <vector>

#include "state/store.hpp"

// A copy of each ingested file's status report, for the console. It is kept for 30 days.

namespace weir::state {

/// What positions that are kept in a state store have besides. A source finds it by `dynamic_cast`.
class InStore {
 public:
  virtual Store& store() = 0;

 protected:
  ~InStore() = default;
};

struct StoredFileReport {
  std::string id;  ///< Of the file in its pipeline and lane. A report replaces the one with its id.
  std::string customer;
  std::string file;
  std::vector<std::string> codes;
  int64_t finished_ms = 0;
  std::string document;  ///< JSON.
};

Status save_file_report(sql::Connection& connection, const StoredFileReport& report);
Status prune_file_reports(sql::Connection& connection);

/// An empty text matches any report.
struct FileReportQuery {
  std::string search;  ///< A part of the customer's or the file's name, in any letter case.
  std::string customer;
  std::string code;
  int64_t offset = 0;
  int64_t limit = 0;
};

struct FileReportPage {
  int64_t total = 0;                     ///< On all pages.
  std::vector<std::string> documents;    ///< Newest first.
  std::map<std::string, int64_t> codes;  ///< How many files have each, whichever `code` was asked for.
};

Result<FileReportPage> find_file_reports(Store& store, const FileReportQuery& query);
Result<std::optional<std::string>> find_file_report(Store& store, const std::string& id);

}  // namespace weir::state
