#pragma once

#include <functional>

#include "base/log.hpp"
#include "tools/diagnose/analyser.hpp"

namespace weir::tools::diagnose {

/// Turns the analyser's changing diagnosis into incidents that open, change and close, one for each trouble
/// that is unrelated to the others. It keeps them in the state store, and there it also swaps counts with
/// other instances. While the store is down it goes on alone.
class IncidentKeeper {
 public:
  /// Gets all causes, with the incident of the best.
  using Announce = std::function<void(const Diagnosis&, const std::optional<IncidentLabel>&)>;
  /// Gets one incident and its own causes.
  using Send = std::function<void(const Diagnosis&, const IncidentLabel&)>;

  IncidentKeeper(const Settings& settings, Analyser& analyser, state::Store& store, Announce announce,
                 Send send);

  /// For endless inputs, several times a second. Announces other causes at once, and other counts now and
  /// then.
  void update();
  /// Announces the result, even if it is that nothing is wrong.
  void finish();

 private:
  struct Incident {
    IncidentLabel label;
    Diagnosis diagnosis;
    std::string announced_causes;
    uint64_t kept_calls = 0;
    int64_t traces = 0;
    int64_t announced_traces = 0;
    Instant grew;
    Instant announced;
  };

  void swap_parts();
  Diagnosis share_out();
  std::optional<IncidentLabel> main_label() const;
  bool follow(Incident& incident, Instant now);
  void keep(Incident& incident, bool open);
  void drop_older_than(Duration age);
  bool succeeded(const Status& status);

  const Settings& settings_;
  Analyser& analyser_;
  state::Store& store_;
  const Announce announce_;
  const Send send_;
  const std::string scope_;  // the same for all instances that share the work

  std::map<std::pair<std::string, int64_t>, state::IncidentPart> unsaved_;
  state::PartRevisions revisions_;
  bool shares_ = false;

  std::vector<Incident>
      incidents_;  // oldest first, so that a service leaves one before it is stored with another
  std::map<std::string, int64_t> over_us_;  // by service: until when its causes belong to closed incidents
  Instant tidied_;
  Instant store_retry_;
  log::Throttle throttle_;
};

}  // namespace weir::tools::diagnose
