#include "tools/reference/catalog.hpp"

#include <algorithm>

#include "config/endpoint.hpp"
#include "steps/lookup.hpp"

namespace weir::tools::reference {
namespace {

// Options are bound to the members of their spec, so they are kept together.
template <class Spec>
struct Declared {
  std::unique_ptr<Spec> spec;
  config::SinkEndpoint sink;
  config::Options options;
};

template <class Spec>
Family family(std::string_view type) {
  Family found{type};
  for (const auto& entry : config::Registry<Spec>::entries()) {
    const auto declared = std::make_shared<Declared<Spec>>(entry.make());
    Spec& spec = *declared->spec;
    spec.declare(declared->options);
    Component component{entry.names, entry.summary, {declared, &declared->options}};
    if constexpr (std::same_as<Spec, config::SinkSpec>)
      declared->sink.declare_shared(spec, declared->options);
    if constexpr (std::same_as<Spec, config::LookupSpec>)
      steps::LookupEndpoint::declare_shared(spec, declared->options);
    if constexpr (std::same_as<Spec, config::StepSpec>) component.shorthand = spec.shorthand();
    found.components.push_back(std::move(component));
  }
  std::ranges::sort(found.components, {}, &Component::names);
  return found;
}

}  // namespace

std::vector<Family> families() {
  return {family<config::SourceSpec>("source"), family<config::StepSpec>("step"),
          family<config::LookupSpec>("lookup"), family<config::SinkSpec>("sink")};
}

}  // namespace weir::tools::reference
