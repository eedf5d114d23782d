#pragma once

#include <functional>
#include <initializer_list>

#include "base/child_process.hpp"
#include "base/clock.hpp"

namespace weir::tools::demo {

/// Where the tour plays: it prints the story and each command, and has a shell run that command, which prints
/// its own result. What was started in the background ends with the stage.
class Stage {
 public:
  /// Sleeps for up to that long, and returns false if the user wants to stop.
  using Sleep = std::function<bool(Duration)>;

  /// A command that runs in the background.
  struct Job {
    ChildProcess* process;
    std::string log;
  };

  /// Commands run in `folder`, with a state store there, and `weir` is this very program.
  Stage(std::filesystem::path folder, Sleep sleep);

  const std::filesystem::path& folder() const { return folder_; }
  /// Whether somebody is watching on a terminal.
  bool has_audience() const { return has_audience_; }

  Status chapter(std::string_view title);
  /// An audience first gets time to read what is above.
  Status say(std::string_view text);
  void point_to(std::string_view address) const;

  /// Fails unless the exit status is among `expected`.
  Status run(const std::string& command, std::initializer_list<int> expected = {0});
  /// Sends the output of `command` to the file `log`, and returns once that holds `sign`.
  Result<Job> start(const std::string& command, std::string log, std::string_view sign);
  /// Returns the first line of the job's log that holds `sign`, once there is one.
  Result<std::string> await(const Job& job, std::string_view sign);
  Status wait(Duration time);

 private:
  Result<std::unique_ptr<ChildProcess>> launch(const std::string& command) const;
  void print(std::string_view style, std::string_view text) const;

  const std::filesystem::path folder_;
  const Sleep sleep_;
  const bool has_audience_;
  int chapters_ = 0;
  bool has_unread_output_ = false;
  std::vector<std::unique_ptr<ChildProcess>> background_;
};

}  // namespace weir::tools::demo
