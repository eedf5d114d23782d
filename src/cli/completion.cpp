#include "tools/reference/completion.hpp"

#include "cli/command.hpp"
#include "cli/command_help.hpp"

namespace weir::cli {
namespace {

class CompletionCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("SHELL", shell_, "The shell to complete in.").one_of({"bash", "zsh", "fish"}).required();
  }

  Result<Exit> run() override {
    using namespace tools::reference;
    const auto script = shell_ == "bash"  ? bash_completion
                        : shell_ == "zsh" ? zsh_completion
                                          : fish_completion;
    fmt::print("{}", script(describe_commands()));
    return Exit::success;
  }

 private:
  std::string shell_;
};

const bool registered =
    Commands::add<CompletionCommand>({"completion"}, "Print a shell's completion script, to be sourced.");

}  // namespace
}  // namespace weir::cli
