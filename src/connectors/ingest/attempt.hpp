#pragma once

#include "connectors/ingest/file_report.hpp"
#include "connectors/ingest/ingest_options.hpp"
#include "connectors/ingest/report_index.hpp"
#include "connectors/objects/landing.hpp"
#include "record/error_log.hpp"
#include "record/position_tracker.hpp"

namespace weir::connectors {

/// What all attempts of one source share.
struct IngestSetting {
  const IngestOptions& options;
  const formats::FileFormatOptions& format;
  const Context& context;
  std::shared_ptr<Landings> landings = Landings::create(context);
  ErrorLog errors{context};
  ReportIndex index{context};
  std::stop_source give_up;
};

/// One try at ingesting one file: `read`, and once its rows are settled, `finish`. What it has not published
/// when it is destroyed is discarded. There is only one at a time for each origin.
class Attempt {
 public:
  Attempt(IngestSetting& setting, IncomingFile file) : file(std::move(file)), setting_(setting) {}
  ~Attempt() { landings_->end(origin); }

  /// Archives the file and pushes its rows, each batch with a share of `ack`. A file that is broken is no
  /// error: it gets a verdict.
  Status read(Inlet& inlet, const Ack& ack, const std::stop_token& stop);

  /// Publishes the file's objects, and then its report.
  Status finish();

  IncomingFile file;
  const std::string origin = file.origin();

 private:
  Result<bool> is_new(const std::stop_token& stop);
  Result<std::unique_ptr<formats::ByteStream>> open(const std::stop_token& stop);
  Result<std::unique_ptr<formats::ByteStream>> fetch(const std::stop_token& stop);
  Status push_rows(std::unique_ptr<formats::ByteStream> bytes, Inlet& inlet, const Ack& ack,
                   const std::stop_token& stop);
  Batch counted(Batch batch, const Ack& ack);
  Result<std::unique_ptr<ObjectOutput>> create(const std::optional<Place>& place, const std::string& name);
  Status write_report();
  Status remember(std::string_view unsent_report);
  Status persist(FunctionRef<Status()> call, bool patient, const std::stop_token& stop);
  bool remembers() const { return setting_.context.publishing == Publishing::as_it_goes; }

  IngestSetting& setting_;
  std::shared_ptr<Landings> landings_ = setting_.landings;  // an abandoned attempt can outlive its source
  std::stop_token writing_ = setting_.give_up.get_token();
  std::stop_source download_;
  std::atomic<size_t> failed_downloads_ = 0;
  std::string version_;
  std::string id_;
  std::shared_ptr<FileReport> report_;
  std::shared_ptr<Landing> landing_;
  PositionTracker<std::shared_ptr<const FileReport::Rows>> settled_;
  std::string report_text_;  // empty while there is nothing to send
};

}  // namespace weir::connectors
