#pragma once

#include "formats/file_encoder.hpp"

namespace weir::connectors {

/// Writes dead letters as rows of a table: `code`, `reason` and `body`, always as text. A letter's other
/// fields differ in type from file to file, which stops Spark, and hold what lookups have found.
std::unique_ptr<formats::FileEncoder> verdict_encoder(std::unique_ptr<formats::FileEncoder> encoder);

}  // namespace weir::connectors
