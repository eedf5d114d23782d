#include "steps/variables.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace weir::steps {

Status declare_variable(const std::string& name, const config::Node& where, config::Scope& scope) {
  const auto in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, in_name)) {
    return where.error("\"{}\" cannot name a variable; use letters, digits and _, and no $", name);
  }
  constexpr std::array<std::string_view, 5> built_in{"key", "headers", "meta", "ENV", "__loc__"};
  if (std::ranges::contains(built_in, name) ||
      std::ranges::contains(scope.jq.constants, name, &jq::Constant::name)) {
    return where.error("${} has a meaning already; choose another name for the variable", name);
  }
  if (!std::ranges::contains(scope.jq.variables, name)) scope.jq.variables.push_back(name);
  return {};
}

void set_variable(Envelope& envelope, std::string_view name, Value value, Arena& arena) {
  const auto earlier =
      envelope.variables.present() ? envelope.variables.members(arena) : std::span<const Member>();
  auto* members = arena.allocate<Member>(earlier.size() + 1);
  Member* end = std::ranges::remove_copy(earlier, members, name, &Member::name).out;
  *end++ = {Value::plain_string(name).stable(), value};
  envelope.variables = Value::object({members, end});
}

}  // namespace weir::steps
