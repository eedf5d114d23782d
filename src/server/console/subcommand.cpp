#include "server/console/subcommand.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.hpp"

namespace weir::server {
namespace {

// From the start of a line.
std::string end_of(const Descriptor& file) {
  constexpr off_t most_bytes = 2048;
  struct stat status{};
  ::fstat(file.get(), &status);
  const off_t start = std::max<off_t>(0, status.st_size - most_bytes);
  std::string text(most_bytes, '\0');
  text.resize(std::max<ssize_t>(0, ::pread(file.get(), text.data(), text.size(), start)));
  return std::string(trim(std::string_view(text).substr(start == 0 ? 0 : trim(text).find('\n') + 1)));
}

}  // namespace

Result<std::unique_ptr<Subcommand>> Subcommand::start(const Invocation& invocation,
                                                      std::vector<std::string> command_and_options,
                                                      const std::vector<std::string>& operands) {
  std::unique_ptr<Subcommand> command(new Subcommand());
  command->output_ = Descriptor(::memfd_create("output", MFD_CLOEXEC));
  command->errors_ = Descriptor(::memfd_create("errors", MFD_CLOEXEC));
  if (!command->output_ || !command->errors_) return fatal("cannot start weir: {}", errno_text());

  Launch launch{.arguments = {std::filesystem::read_symlink("/proc/self/exe")},
                .output = command->output_.get(),
                .errors = command->errors_.get()};
  launch.arguments.append_range(command_and_options);
  launch.arguments.emplace_back("--log-level=error");
  for (const std::string& folder : invocation.library_paths)
    launch.arguments.push_back("--library-path=" + folder);
  launch.arguments.emplace_back("--");
  launch.arguments.append_range(operands);
  // It may hold a password, and anyone can read a process's arguments.
  if (!invocation.state.empty()) launch.variables.push_back("WEIR_STATE=" + invocation.state);
  auto child = ChildProcess::start(std::move(launch));
  if (!child) return within("weir " + command_and_options.front(), child.error());
  command->child_ = std::move(*child);
  return command;
}

Subcommand::~Subcommand() {
  if (child_ != nullptr) child_->terminate();
}

bool Subcommand::is_running() { return !child_->exit_status(); }

std::string Subcommand::output() const { return end_of(output_); }

std::string Subcommand::complaint() const {
  const std::string text = end_of(errors_);
  return text.empty() ? "it was stopped before it had finished" : text;
}

}  // namespace weir::server
