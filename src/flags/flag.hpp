#pragma once

#include <map>
#include <string>
#include <vector>

#include "flags/rule.hpp"

namespace weir::flags {

/// The flag of this name followed by a run's id is that run's kill switch, and cannot be defined.
inline constexpr std::string_view kill_switch_prefix = "weir.run.";

struct Variant {
  std::string_view name;
  Value value;
};

/// OpenFeature's reasons.
enum class Reason : uint8_t { unconditional, targeting_match, default_variant, disabled, error };

/// "STATIC", "TARGETING_MATCH", "DEFAULT", "DISABLED" or "ERROR".
std::string_view name_of(Reason reason);

struct Evaluation {
  const Variant* variant;  ///< Null if the flag yields no value, and the caller's own default applies.
  Reason reason;
  std::string_view problem;  ///< For an error. It lives in the scratch arena.
};

/// One flag in flagd's format, ready to evaluate on any number of threads. It lives in its `FlagSet`.
struct Flag {
  /// `key` is the `targetingKey`, and `context` all else that rules may read.
  Evaluation evaluate(std::optional<std::string_view> key, Value context, Arena& scratch) const;

  /// Null if there is none of that name.
  const Variant* find_variant(std::string_view variant) const;

  std::string_view name;
  Value definition;  ///< With its `$ref`s replaced by what they name.
  bool enabled = true;
  std::vector<Variant> variants;
  std::optional<size_t> default_variant;
  std::optional<Rule> targeting;
};

/// The flags of one store or file at one moment.
class FlagSet {
 public:
  /// Copies what it needs. `evaluators` is the object that `$ref` looks in, or absent.
  Status add(std::string_view name, Value definition, Value evaluators = {});

  /// Null if there is none of that name.
  const Flag* find(std::string_view name) const;
  /// The same, but with an error that suggests a name; `place` says where the flags are from.
  Result<const Flag*> require(std::string_view name, std::string_view place) const;

  const std::map<std::string_view, Flag>& all() const { return flags_; }

 private:
  Arena arena_;
  std::map<std::string_view, Flag> flags_;
};

/// The `targetingKey` of an evaluation context, which is an object. A number counts as its digits.
std::optional<std::string_view> targeting_key_of(Value context, Arena& scratch);

}  // namespace weir::flags
