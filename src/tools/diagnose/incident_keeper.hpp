#pragma once

#include <functional>

#include "base/log.hpp"
#include "tools/diagnose/analyser.hpp"

namespace weir::tools::diagnose {

/// Turns the analyser's changing diagnosis into incidents that open, change and close. It keeps them in the
/// state store, and there it also swaps counts with other instances. While the store is down it goes on
/// alone.
class IncidentKeeper {
 public:
  using Announce = std::function<void(const Diagnosis&, const std::optional<IncidentLabel>&)>;

  IncidentKeeper(const Settings& settings, Analyser& analyser, state::Store& store, Announce announce);

  /// For endless inputs, several times a second. Announces other causes at once, and other counts now and
  /// then.
  void update();
  /// Announces the result, even if it is that nothing is wrong.
  void finish();

 private:
  void swap_parts();
  void keep(const Diagnosis& diagnosis, bool open);
  void close(const Diagnosis& diagnosis);
  void drop_older_than(Duration age);
  bool succeeded(const Status& status);

  const Settings& settings_;
  Analyser& analyser_;
  state::Store& store_;
  const Announce announce_;
  const std::string scope_;  // the same for all instances that share the work

  std::map<std::pair<std::string, int64_t>, state::IncidentPart> unsaved_;
  state::PartRevisions revisions_;
  bool shares_ = false;

  std::optional<IncidentLabel> incident_;
  std::string announced_causes_;
  uint64_t calls_ = 0;
  int64_t traces_ = 0;
  int64_t announced_traces_ = 0;
  Instant grew_;
  Instant announced_;
  Instant tidied_;
  Instant store_retry_;
  log::Throttle throttle_;
};

}  // namespace weir::tools::diagnose
