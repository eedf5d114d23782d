#pragma once

#include "config/component.hpp"
#include "connectors/objects/folder_twin.hpp"

namespace weir::connectors {

/// The twin of an endpoint on this machine, which is at `name`: a folder if that is empty or ends with a
/// slash. Streams and devices have none unless `twin` names one.
Result<std::optional<TwinFolder>> local_twin(const config::EndpointSpec& spec, const std::string& name);

/// The same for an endpoint that reads a file, folder or glob.
Result<std::optional<TwinFolder>> local_input_twin(const config::EndpointSpec& spec);

/// For `EndpointSpec::twins`. `format` must outlive the result.
std::vector<std::unique_ptr<config::Twin>> local_twins(const std::optional<TwinFolder>& twin,
                                                       const Lane& lane,
                                                       const formats::FileFormatOptions& format);

/// Follows a run's files of lines as they grow, and reads its other files once they are whole. `format` is a
/// `twin_format`, and must outlive the source.
std::unique_ptr<Source> follow_twin(const TwinFolder& twin, const formats::FileFormatOptions& format,
                                    const Context& context);

}  // namespace weir::connectors
