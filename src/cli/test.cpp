#include "cli/host.hpp"
#include "cli/reporting.hpp"
#include "tools/test/report.hpp"

namespace weir::cli {
namespace {

class TestCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", files_, "Pipeline files.").required();
    declare_library_paths(arguments, scope_.jq.library_paths);
    arguments.add("--only TEXT", only_, "Run only the tests whose names contain this.");
    junit_.declare(arguments);
    arguments.add("--json", json_, "Print the results as JSON.");
  }

  Result<Exit> run() override {
    using namespace tools::test;
    WEIR_TRY(junit_.check());
    pipeline::Workers workers(1);
    std::vector<Suite> suites;
    for (const std::string& file : files_) {
      const pipeline::Definition definition = WEIR_TRY(pipeline::load_definition(file, scope_));
      Suite& suite = suites.emplace_back(file);
      for (const pipeline::TestCase& test : definition.tests) {
        if (test.name.contains(only_)) suite.cases.push_back(run_case(definition, test, workers));
      }
    }
    const Tally tally = Tally::of(suites);
    if (tally.cases == 0 && !only_.empty()) return config_error("no test has \"{}\" in its name", only_);
    if (tally.cases == 0)
      return config_error("there are no tests in {}; add cases under \"tests\"", join(files_, ", "));

    fmt::print("{}", json_ ? as_json(suites) : as_text(suites));
    WEIR_TRY(junit_.write(as_junit(suites)));
    return tally.failed == 0 ? Exit::success : Exit::failing_verdict;
  }

 private:
  std::vector<std::string> files_;
  config::Scope scope_;
  std::string only_;
  JunitArgument junit_;
  bool json_ = false;
};

const bool registered = Commands::add<TestCommand>(
    {"test"}, "Run the tests in pipeline files, without opening any source or store.");

}  // namespace
}  // namespace weir::cli
