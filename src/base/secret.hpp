#pragma once

#include <string>
#include <string_view>

namespace weir {

/// A password, token or key. It cannot be formatted, and from the moment it exists `redact` hides it,
/// which covers the messages of outside libraries too.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string value);

  const std::string& reveal() const { return value_; }
  bool empty() const { return value_.empty(); }

 private:
  std::string value_;
};

/// `text` with every secret replaced by `***`. Everything that leaves as a log line, an error message or a
/// dead letter's reason passes through here.
std::string redact(std::string_view text);

/// Whether an option, header, property or query parameter of this name usually holds a secret.
bool names_a_secret(std::string_view name);

}  // namespace weir
