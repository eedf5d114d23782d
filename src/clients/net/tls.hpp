#pragma once

#include <filesystem>
#include <memory>

#include "config/options.hpp"

struct ssl_ctx_st;

namespace weir::net {

/// Certificates and settings that any number of connections and threads may share. Null means no TLS.
using TlsContext = std::shared_ptr<ssl_ctx_st>;

struct TlsOptions {
  std::filesystem::path ca;
  std::filesystem::path certificate;
  std::filesystem::path key;

  void declare(config::Options& options);
  bool given() const { return !ca.empty() || !certificate.empty() || !key.empty(); }

  /// Both read the files; failing is a configuration error.
  Result<TlsContext> for_client() const;
  Result<TlsContext> for_server() const;
};

}  // namespace weir::net
