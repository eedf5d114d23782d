#include "base/log.hpp"
#include "cli/file_kind_argument.hpp"
#include "record/edit.hpp"
#include "record/json_writer.hpp"
#include "tools/files/files.hpp"

namespace weir::cli {
namespace {

class InitCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    kind_.declare(arguments);
    arguments.add("FILE", file_, "Where to write it. The default is KIND.yaml.");
    arguments.add("--json", json_, "Print the names of the files as JSON.");
  }

  Result<Exit> run() override {
    if (file_.empty()) file_ = kind_.entry().names.front() + ".yaml";
    const std::unique_ptr<config::FileKind> kind = kind_.entry().make();
    Arena arena;
    ArrayBuilder names(arena);
    for (const std::filesystem::path& path : WEIR_TRY(tools::files::write_samples(*kind, file_))) {
      log::info("wrote {}", path.string());
      names.add(Value::string_or_bytes(arena.copy(path.string())));
    }
    log::info("try `weir {} {}`", kind->command(), file_);
    if (json_) fmt::print("{{\"files\":{}}}\n", to_json(names.finish()));
    return Exit::success;
  }

 private:
  FileKindArgument kind_;
  std::string file_;
  bool json_ = false;
};

const bool registered =
    Commands::add<InitCommand>({"init"}, "Write a working file to start from, never over an existing one.");

}  // namespace
}  // namespace weir::cli
