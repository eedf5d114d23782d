#pragma once

#include <concepts>

#include "connectors/mongodb/collection.hpp"
#include "connectors/twins/naming.hpp"

namespace weir::connectors {

/// A collection with production's options and indexes. The first two arguments must outlive it.
std::unique_ptr<config::Twin> collection_twin(const MongoCollection& production, const MongoCollection& twin,
                                              bool written, const Lane& lane);

/// As `twin_spec`, for a spec with a `collection`.
template <class Spec>
Result<std::shared_ptr<const Spec>> mongodb_twin_spec(const Spec& spec) {
  return twin_spec<Spec>(spec, [&](Spec& twin) {
    twin.collection.address.collection = twin_name(spec, spec.collection.address.collection);
  });
}

/// For `EndpointSpec::twins` of a spec that keeps the result of that as `twin`.
template <class Spec>
std::vector<std::unique_ptr<config::Twin>> mongodb_twins(const Spec& spec, const Lane& lane) {
  if (spec.twin == nullptr) return {};
  return only(collection_twin(spec.collection, spec.twin->collection,
                              std::derived_from<Spec, config::SinkSpec>, lane));
}

}  // namespace weir::connectors
