#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/test/run_case.hpp"

namespace weir::tools::test {

/// The cases of one file.
struct Suite {
  std::string file;
  std::vector<CaseResult> cases;
};

struct Tally {
  size_t cases = 0;
  size_t failed = 0;

  static Tally of(std::span<const Suite> suites);
};

std::string as_text(std::span<const Suite> suites);
std::string as_json(std::span<const Suite> suites);
std::string as_junit(std::span<const Suite> suites);

}  // namespace weir::tools::test
