#include "tools/demo/stage.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/file.hpp"
#include "base/text.hpp"

namespace weir::tools::demo {
namespace {

using namespace std::chrono_literals;

constexpr Duration reading_time = 2500ms;
constexpr Duration look_interval = 10ms;
constexpr size_t longest_log = size_t{1} << 20;

constexpr std::string_view title_style = "1;35";
constexpr std::string_view story_style = "36";
constexpr std::string_view command_style = "1";
constexpr std::string_view address_style = "1;4";

}  // namespace

Stage::Stage(std::filesystem::path folder, Sleep sleep)
    : folder_(std::move(folder)), sleep_(std::move(sleep)), has_audience_(::isatty(STDOUT_FILENO) == 1) {}

Status Stage::chapter(std::string_view title) {
  if (std::exchange(has_unread_output_, false) && has_audience_) WEIR_TRY(wait(2 * reading_time));
  print(title_style, fmt::format("\n━━ {}. {} ━━", ++chapters_, title));
  return {};
}

Status Stage::say(std::string_view text) {
  if (std::exchange(has_unread_output_, false) && has_audience_) WEIR_TRY(wait(reading_time));
  print(story_style, fmt::format("\n# {}", fmt::join(split(text, '\n'), "\n# ")));
  return {};
}

void Stage::point_to(std::string_view address) const { print(address_style, address); }

Status Stage::run(const std::string& command, std::initializer_list<int> expected) {
  print(command_style, "$ " + command);
  has_unread_output_ = true;
  const auto process = WEIR_TRY(launch(command));
  while (!process->exit_status()) WEIR_TRY(wait(look_interval));
  if (std::ranges::contains(expected, *process->exit_status())) return {};
  return fatal("the demo cannot go on: `{}` exited with {}", command, *process->exit_status());
}

Result<Stage::Job> Stage::start(const std::string& command, std::string log, std::string_view sign) {
  const std::string logged = fmt::format("{} > {} 2>&1", command, log);
  print(command_style, fmt::format("$ {} &", logged));
  // With `exec`, a signal to the job reaches weir, and not a shell that waits for it.
  const auto& process =
      background_.emplace_back(WEIR_TRY(launch(command.starts_with("weir ") ? "exec " + logged : logged)));
  Job job{process.get(), std::move(log)};
  WEIR_TRY(await(job, sign));
  return job;
}

Result<std::string> Stage::await(const Job& job, std::string_view sign) {
  while (true) {
    const bool has_ended = job.process->exit_status().has_value();
    const std::string text = read_file(folder_ / job.log, longest_log).value_or("");
    for (const std::string_view line : split(std::string_view(text).substr(0, text.rfind('\n') + 1), '\n')) {
      if (line.contains(sign)) return std::string(line);
    }
    if (has_ended) return fatal("the demo cannot go on: {} ends with {}", job.log, trim(text));
    WEIR_TRY(wait(look_interval));
  }
}

Status Stage::wait(Duration time) { return sleep_(time) ? Status() : fatal("the demo was stopped"); }

Result<std::unique_ptr<ChildProcess>> Stage::launch(const std::string& command) const {
  const char* path = std::getenv("PATH");
  const std::string program_folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return ChildProcess::start(
      {in_shell(command),
       {fmt::format("PATH={}:{}", program_folder, path != nullptr ? path : "/usr/bin:/bin"),
        "WEIR_STATE=state.db"},
       folder_,
       STDOUT_FILENO});
}

void Stage::print(std::string_view style, std::string_view text) const {
  if (has_audience_ && std::getenv("NO_COLOR") == nullptr) {
    fmt::print("\33[{}m{}\33[0m\n", style, text);
  } else {
    fmt::print("{}\n", text);
  }
  std::fflush(stdout);  // before a command writes there
}

}  // namespace weir::tools::demo
