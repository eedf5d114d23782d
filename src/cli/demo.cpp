#include <cstdlib>
#include <cstring>

#include "base/handle.hpp"
#include "cli/command.hpp"
#include "cli/signals.hpp"
#include "tools/demo/tour.hpp"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

Result<fs::path> temporary_folder() {
  std::string name = fs::temp_directory_path() / "weir-demo-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) return fatal("cannot make {}: {}", name, std::strerror(errno));
  return name;
}

void remove_folder(const fs::path* folder) {
  std::error_code ignored;
  fs::remove_all(*folder, ignored);
}

class DemoCommand final : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.add(
        "FOLDER", folder_,
        "A new or empty folder to work in, which is left to explore. The default is a temporary one.");
    arguments.add("--stay", stay_, "Serve the console at the end until a signal comes, as on a terminal.");
  }

  Result<Exit> run() override {
    if (std::error_code error;
        !folder_.empty() && fs::exists(folder_, error) && !fs::is_empty(folder_, error))
      return config_error("{} is not empty; give the demo a folder of its own", folder_);
    Signals signals;
    const fs::path folder = folder_.empty() ? WEIR_TRY(temporary_folder()) : fs::absolute(folder_);
    const Handle<const fs::path, remove_folder> temporary(folder_.empty() ? &folder : nullptr);
    // HUP stops it too: the terminal has gone.
    tools::demo::Stage stage(folder,
                             [&](Duration time) { return signals.wait(time) == Signals::Event::none; });
    WEIR_TRY(give_tour(stage, stay_));
    return Exit::success;
  }

 private:
  std::string folder_;
  bool stay_ = false;
};

const bool registered = Commands::add<DemoCommand>(
    {"demo"}, "Take a tour of weir on a small shop's events, with real commands. It needs no server.");

}  // namespace
}  // namespace weir::cli
