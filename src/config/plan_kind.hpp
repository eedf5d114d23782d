#pragma once

#include "config/file_kind.hpp"

namespace weir::config {

/// A kind of file that plans a test run. `parse` reads it as a `Plan`, of which the member function `twinned`
/// lists the endpoints whose twins it uses.
template <class Plan, auto parse, auto twinned>
class PlanKind : public FileKind {
 public:
  Shape shape() const override { return OptionType<Plan>::shape(); }

  Status check(const Node& document, Scope& scope) const override {
    WEIR_TRY(parse(document, scope));
    return {};
  }

  Result<std::vector<std::shared_ptr<const EndpointSpec>>> endpoints(const Node& document,
                                                                     Scope& scope) const override {
    const auto plan = std::make_shared<Plan>(WEIR_TRY(parse(document, scope)));
    std::vector<std::shared_ptr<const EndpointSpec>> all;
    for (const EndpointSpec* endpoint : ((*plan).*twinned)()) all.emplace_back(plan, endpoint);
    return all;
  }
};

}  // namespace weir::config
