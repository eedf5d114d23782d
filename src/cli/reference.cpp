#include "base/write_file.hpp"
#include "cli/command.hpp"
#include "cli/command_help.hpp"
#include "tools/reference/pages.hpp"

namespace weir::cli {
namespace {

class ReferenceCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add("PAGE", page_, "Only this page, such as `steps` or `sinks`.");
    arguments.add("--output FOLDER", folder_,
                  "Write each page to a file in this folder, instead of printing it.");
  }

  Result<Exit> run() override {
    std::vector<std::string> others;
    const auto pages = tools::reference::pages(describe_commands());
    for (const auto& [name, markdown] : pages) {
      if (!page_.empty() && name != page_) {
        others.push_back(name);
      } else if (folder_.empty()) {
        fmt::print("{}\n", markdown);
      } else {
        WEIR_TRY(write_file(std::filesystem::path(folder_) / (name + ".md"), markdown, IfPresent::replace));
      }
    }
    if (others.size() == pages.size())
      return config_error("there is no page \"{}\"; there are {}", page_, join(others, ", "));
    return Exit::success;
  }

 private:
  std::string page_;
  std::string folder_;
};

const bool registered =
    Commands::add<ReferenceCommand>({"reference"}, "Print every command, component and option, as Markdown.");

}  // namespace
}  // namespace weir::cli
