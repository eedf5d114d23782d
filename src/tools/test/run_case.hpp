#pragma once

#include <string>
#include <vector>

#include "pipeline/definition.hpp"
#include "pipeline/workers.hpp"

namespace weir::tools::test {

/// One way in which a case failed.
struct Finding {
  std::string subject;  ///< "sink orders, record 2", "dead letter 1".
  std::string path;     ///< Within that, as jq spells it; empty for all of it.
  std::string_view kind;
  std::string message;

  std::string text() const;
};

struct CaseResult {
  std::string name;
  Duration elapsed{};
  std::vector<Finding> findings;  ///< Empty if it passed.
};

CaseResult run_case(const pipeline::Definition& pipeline, const pipeline::TestCase& test,
                    pipeline::Workers& workers);

}  // namespace weir::tools::test
