#pragma once

namespace weir::net {

/// Sets `SSL_CERT_FILE` to the system's bundle, unless the user has chosen authorities. Otherwise each
/// library would trust the bundle that it was built with, which lacks a company's authorities, or is not
/// there at all. Call it before any thread starts.
void trust_system_authorities();

}  // namespace weir::net
