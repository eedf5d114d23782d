#pragma once

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/AWSError.h>
#include <aws/core/client/ClientConfiguration.h>

#include "connectors/sqs/queue.hpp"

// What the clients of all AWS services share.

namespace weir::connectors {

/// Starts the SDK if need be. `service` is as `AWS_ENDPOINT_URL_S3` has it.
Aws::Client::ClientConfiguration sdk_configuration(const AwsOptions& options, std::string_view service);

/// Those of the role, if there is one; they are renewed before they expire.
std::shared_ptr<Aws::Auth::AWSCredentialsProvider> sdk_credentials(const AwsOptions& options);

/// `unavailable` if the service is down, slow or refusing credentials, and otherwise of the kind `lasting`.
Failure sdk_failure(std::string_view where, const Aws::Client::AWSError<Aws::Client::CoreErrors>& error,
                    ErrorKind lasting);

/// For those that this thread sends from now on. They end within a second of `stop`.
void cancel_requests_with(const std::stop_token& stop);

/// To be sent by the thread that makes it.
template <class Request>
Request cancellable(const std::stop_token& stop) {
  cancel_requests_with(stop);
  return Request();
}

std::unique_ptr<Queue> open_queue(const QueueAddress& address, const AwsOptions& access);

}  // namespace weir::connectors
