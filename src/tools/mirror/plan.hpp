#pragma once

#include <array>

#include "compare/rule.hpp"
#include "tools/mirror/side.hpp"
#include "verdict/speed.hpp"

namespace weir::tools::mirror {

inline constexpr std::array<std::string_view, 2> side_names{"primary", "candidate"};

struct SideEntry {
  std::shared_ptr<const SideSpec> spec;
};

/// An expression that also sees `$run`, `$side` and `$pass`.
struct Amendment {
  config::Expression program;
};

/// A moment, or how long ago.
struct Moment {
  int64_t epoch_ms = 0;
};

/// A mirror plan, read and checked. Nothing has been opened.
struct Plan {
  std::string name;
  config::Node events;
  std::optional<Moment> since;
  std::optional<Moment> until;
  config::Expression time;
  config::Expression type;
  std::vector<std::string> types;
  config::Expression filter;
  std::optional<size_t> limit;
  std::optional<verdict::Allowance> sample;
  config::Expression key;
  Amendment amend;
  std::array<SideEntry, 2> sides;
  std::string side_effects = "refused";
  bool learn_noise = true;
  compare::Rules rules;
  std::optional<verdict::SpeedLimits> speed;

  std::filesystem::path file;  ///< Absolute.
  std::string fingerprint;
  std::shared_ptr<const config::SourceSpec> source;

  void declare(config::Options& options);

  /// The endpoints whose twins a run uses.
  std::vector<const config::EndpointSpec*> twinned() const;
};

Result<Plan> parse_plan(const config::Node& document, config::Scope scope);

}  // namespace weir::tools::mirror

#define WEIR_PLAN_OPTION(Type)                                                        \
  template <>                                                                         \
  struct weir::config::OptionType<weir::tools::mirror::Type> {                        \
    static Shape shape();                                                             \
    static Status parse(const Node& node, Scope& scope, tools::mirror::Type& target); \
  }

WEIR_PLAN_OPTION(SideEntry);
WEIR_PLAN_OPTION(Amendment);
WEIR_PLAN_OPTION(Moment);

#undef WEIR_PLAN_OPTION
