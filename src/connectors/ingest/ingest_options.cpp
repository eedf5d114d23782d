#include "connectors/ingest/ingest_options.hpp"

namespace weir::connectors {

void IngestOptions::declare(config::Options& options) {
  options.add(
      "archive", archive,
      "A folder or S3 prefix for an exact copy of each version of each file. With this or `reports`, "
      "files are ingested: several are read at once, and each lands exactly once in the sinks that are "
      "folders.");
  options.add(
      "reports", reports,
      "A folder or S3 prefix for a JSON report on each file. As a map it has `url`, the options of S3, "
      "and the expressions `path` and `bucket`, which choose by the file's `.bucket` and `.key`.");
  options
      .add("files_at_once", files_at_once,
           "How many files of about one size are read at once when they are ingested. A much smaller file "
           "does not wait for them.")
      .at_least(1);
}

Status IngestOptions::prepare(const config::SourceSpec& source, const BucketOptions* access) {
  constexpr size_t most_files_at_once = 128;  // each has several threads
  if (files_at_once > most_files_at_once)
    return source.url.node.error("files_at_once can be at most {}", most_files_at_once);
  if (reports) WEIR_TRY(reports->prepare(access));
  if (!archive) return {};
  WEIR_TRY(archive->prepare(access));
  if (!source.reads(archive->address())) return {};
  return archive->url().node.error("{} is also this pipeline's input; keep the archive somewhere else",
                                   archive->url().shown);
}

std::vector<std::unique_ptr<config::Twin>> IngestOptions::twins(
    const Lane& lane, std::vector<std::unique_ptr<config::Twin>> others) const {
  if (archive) others.push_back(archive->twin(lane));
  if (reports) others.push_back(reports->twin(lane));
  std::erase(others, nullptr);
  return others;
}

}  // namespace weir::connectors
