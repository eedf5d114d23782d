#include "state/file_reports.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir::state {
namespace {

int64_t oldest_kept_ms() { return Clock::system().epoch_ms() - to_milliseconds(std::chrono::days(30)); }

// A pattern for LIKE in which no character of `text` has a meaning.
std::string containing(std::string_view text) {
  std::string pattern = "%";
  for (const char c : text) {
    if (c == '%' || c == '_' || c == '!') pattern += '!';
    pattern += c;
  }
  return pattern + '%';
}

constexpr std::string_view matching =
    "FROM weir_file_reports WHERE finished_ms >= $1 AND $2 IN ('', customer) AND ($3 = '%%' OR "
    "lower(customer) LIKE lower($3) ESCAPE '!' OR lower(file) LIKE lower($3) ESCAPE '!')";

}  // namespace

Status save_file_report(sql::Connection& connection, const StoredFileReport& report) {
  return connection.execute(
      "INSERT INTO weir_file_reports VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET "
      "codes = excluded.codes, finished_ms = excluded.finished_ms, document = excluded.document",
      {report.id, report.customer, report.file, "," + join(report.codes, ",") + ",", report.finished_ms,
       report.document});
}

Status prune_file_reports(sql::Connection& connection) {
  return connection.execute("DELETE FROM weir_file_reports WHERE finished_ms < $1", {oldest_kept_ms()});
}

Result<FileReportPage> find_file_reports(Store& store, const FileReportQuery& query) {
  FileReportPage page;
  const std::string search = containing(query.search);
  const auto count = [&](sql::Fields row) {
    const std::vector<std::string_view> codes = split(row[0].bytes, ',');
    for (const std::string_view code : codes) {
      if (!code.empty()) page.codes[std::string(code)] += row[1].integer;
    }
    if (query.code.empty() || std::ranges::contains(codes, query.code)) page.total += row[1].integer;
    return true;
  };
  const auto collect = [&](sql::Fields row) {
    page.documents.emplace_back(row[0].bytes);
    return true;
  };
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) -> Status {
    WEIR_TRY(connection.query(fmt::format("SELECT codes, count(*) {} GROUP BY codes", matching),
                              {oldest_kept_ms(), query.customer, search}, count));
    // SQLite's LIKE would take a code in any letter case.
    return connection.query(
        fmt::format("SELECT document {} AND ($4 = ',,' OR replace(codes, $4, '') <> codes) "
                    "ORDER BY finished_ms DESC, id DESC LIMIT $5 OFFSET $6",
                    matching),
        {oldest_kept_ms(), query.customer, search, "," + query.code + ",", query.limit, query.offset},
        collect);
  }));
  return page;
}

Result<std::optional<std::string>> find_file_report(Store& store, const std::string& id) {
  std::optional<std::string> document;
  WEIR_TRY(store.use(Store::Channel::durable, [&](sql::Connection& connection) {
    return connection.query("SELECT document FROM weir_file_reports WHERE id = $1 AND finished_ms >= $2",
                            {id, oldest_kept_ms()}, [&](sql::Fields row) {
                              document = row[0].bytes;
                              return false;
                            });
  }));
  return document;
}

}  // namespace weir::state
