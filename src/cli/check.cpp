#include "cli/host.hpp"
#include "pipeline/workflow.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "tools/files/files.hpp"

namespace weir::cli {
namespace {

class CheckCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("FILE", files_, "Files of any kind.").required();
    declare_library_paths(arguments, scope_.jq.library_paths);
    arguments.add("--together", together_,
                  "Also check that these pipelines can run in one process, with their channels joined.");
    arguments.add("--json", json_, "Print the result as JSON.");
  }

  Result<Exit> run() override {
    std::vector<std::string> pipelines;
    for (const std::string& file : files_) {
      const Result<std::string> kind = tools::files::check(file, scope_);
      if (!kind) note(kind.error());
      if (kind == "pipeline") pipelines.push_back(file);
      if (kind && !json_) fmt::print("{}: a valid {}\n", printable(file), *kind);
    }
    if (together_ && errors_.elements().empty()) {
      if (const auto workflow = pipeline::load_workflow(pipelines, scope_); !workflow) note(workflow.error());
    }
    const bool valid = errors_.elements().empty();
    if (json_) fmt::print("{{\"valid\":{},\"errors\":{}}}\n", valid, to_json(errors_.finish()));
    return valid ? Exit::success : Exit::bad_usage;
  }

 private:
  void note(const Error& error) {
    const std::string message = printable(redact(error.message));
    fmt::print(stderr, "{}\n", message);
    errors_.add(Value::string(arena_.copy(message)));
  }

  std::vector<std::string> files_;
  config::Scope scope_;
  bool together_ = false;
  bool json_ = false;
  Arena arena_;
  ArrayBuilder errors_{arena_};
};

const bool registered =
    Commands::add<CheckCommand>({"check"}, "Validate files, without opening any source or store.");

}  // namespace
}  // namespace weir::cli
