#pragma once

#include "config/component.hpp"
#include "connectors/objects/folder_twin.hpp"

namespace weir::connectors {

/// The twin of an endpoint on this machine, which is at `name`: a folder if that is empty or ends with a slash.
/// Streams and devices have none unless `twin` names one.
Result<std::optional<TwinFolder>> local_twin(const config::EndpointSpec& spec, const std::string& name);

/// The same for an endpoint that reads a file, folder or glob.
Result<std::optional<TwinFolder>> local_input_twin(const config::EndpointSpec& spec);

/// For `EndpointSpec::twins`. `format` must outlive the result.
std::vector<std::unique_ptr<config::Twin>> local_twins(const std::optional<TwinFolder>& twin, const Lane& lane,
                                                       const formats::FileFormatOptions& format);

}  // namespace weir::connectors
