#include "connectors/ingest/report_index.hpp"

#include "base/text.hpp"
#include "base/time_text.hpp"
#include "record/edit.hpp"
#include "record/json_reader.hpp"
#include "record/json_writer.hpp"
#include "state/file_reports.hpp"

namespace weir::connectors {
namespace {

// The first folder under the inbox, or the bucket that a notification names.
std::string customer_of(const IncomingFile& file) {
  const size_t slash = file.name.find('/');
  return slash == std::string::npos ? "" : printable(file.name.substr(0, slash));
}

}  // namespace

ReportIndex::ReportIndex(const Context& context) : pipeline_(context.pipeline), run_(context.lane.run()) {
  if (auto* kept = dynamic_cast<state::InStore*>(&context.positions))
    writer_.emplace(kept->store(), "files' reports");
}

void ReportIndex::add(const IncomingFile& file, std::string json) {
  if (!writer_) return;
  writer_->add(
      [this, customer = customer_of(file), json = std::move(json)](sql::Connection& connection) -> Status {
        if (const Instant now = Clock::system().now(); now >= prune_at_) {
          prune_at_ = now + std::chrono::hours(1);
          WEIR_TRY(state::prune_file_reports(connection));
        }
        Arena arena;
        const Value report = WEIR_TRY(parse_json(json, arena));
        const auto text = [&](Value object, std::string_view name) {
          return object.get(name, arena).text(arena);
        };
        state::StoredFileReport stored{
            .id = digest(fmt::format("{}\n{}\n{}", pipeline_, run_, text(report, "file"))),
            .customer = customer,
            .file = printable(text(report, "file")),
            .finished_ms = parse_time(text(report, "finished")).value_or(Timestamp()).epoch_ms()};
        for (const Value error : report.get("errors", arena).elements(arena))
          stored.codes.push_back(printable(text(error, "code")));
        ObjectBuilder document(arena);
        document.set("id", Value::string(stored.id));
        document.set("pipeline", Value::string_or_bytes(pipeline_));
        document.set("run", Value::string(run_));
        document.set("customer", Value::string_or_bytes(customer));
        document.set("report", report);
        stored.document = to_json(document.finish());
        return state::save_file_report(connection, stored);
      });
}

}  // namespace weir::connectors
