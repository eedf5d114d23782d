#include "connectors/s3/module/sdk.hpp"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/http/HttpClientFactory.h>
#include <aws/core/http/URI.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <aws/sts/STSClient.h>
#include <aws/sts/model/AssumeRoleRequest.h>

#include "base/log.hpp"

namespace weir::connectors {
namespace {

thread_local std::stop_token request_stop;

// The SDK asks whether to go on only while bytes move, and so would sit out a long poll or a stalled server.
class CancellableClient final : public Aws::Http::CurlHttpClient {
 public:
  using CurlHttpClient::CurlHttpClient;

 private:
  static int is_stopped(void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return request_stop.stop_requested() ? 1 : 0;
  }

  void OverrideOptionsOnConnectionHandle(CURL* handle) const override {
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, &is_stopped);
  }
};

class CancellableClients final : public Aws::Http::HttpClientFactory {
 public:
  std::shared_ptr<Aws::Http::HttpClient> CreateHttpClient(
      const Aws::Client::ClientConfiguration& settings) const override {
    return std::make_shared<CancellableClient>(settings);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(
      const Aws::String& uri, Aws::Http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(Aws::Http::URI(uri), method, streams);
  }

  std::shared_ptr<Aws::Http::HttpRequest> CreateHttpRequest(
      const Aws::Http::URI& uri, Aws::Http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<Aws::Http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { Aws::Http::CurlHttpClient::InitGlobalState(); }
};

void start_sdk() {
  // It is never shut down, since the module is never unloaded.
  static std::once_flag started;
  std::call_once(started, [] {
    Aws::SDKOptions options;
    options.httpOptions.httpClientFactory_create_fn = [] { return std::make_shared<CancellableClients>(); };
    Aws::InitAPI(options);
  });
}

std::string endpoint_of(const AwsOptions& options, std::string_view service) {
  if (!options.endpoint.empty()) return options.endpoint;
  for (const std::string& name :
       {fmt::format("AWS_ENDPOINT_URL_{}", service), std::string("AWS_ENDPOINT_URL")}) {
    if (const char* value = std::getenv(name.c_str())) return value;
  }
  return {};
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> own_credentials(const AwsOptions& options) {
  if (options.access_key_id.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(
      options.access_key_id, options.secret_access_key.reveal(), options.session_token.reveal());
}

// The SDK's own says nothing of why a role could not be assumed, and then sends its requests unsigned.
class AssumedRole final : public Aws::Auth::AWSCredentialsProvider {
 public:
  explicit AssumedRole(const AwsOptions& options)
      : sts_(own_credentials(options), nullptr,
             Aws::STS::STSClientConfiguration(sdk_configuration(options, "STS"))) {
    request_.WithRoleArn(options.role).WithRoleSessionName("weir");
    if (!options.external_id.empty()) request_.SetExternalId(options.external_id);
  }

  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    const std::scoped_lock lock(mutex_);
    if (Clock::system().now() < renew_at_) return current_;
    const auto answer = sts_.AssumeRole(request_);
    if (answer.IsSuccess()) {
      const auto& given = answer.GetResult().GetCredentials();
      current_ = {given.GetAccessKeyId(), given.GetSecretAccessKey(), given.GetSessionToken()};
      renew_at_ = Clock::system().now() + std::chrono::minutes(30);  // they last an hour
    } else if (throttle_.allows()) {
      log::warning("cannot assume the role {}: {}", request_.GetRoleArn(), answer.GetError().GetMessage());
    }
    return current_;
  }

 private:
  Aws::STS::STSClient sts_;
  Aws::STS::Model::AssumeRoleRequest request_;
  std::mutex mutex_;
  Aws::Auth::AWSCredentials current_{"role-not-assumed", "none"};
  Instant renew_at_ = Instant::min();
  log::Throttle throttle_;
};

}  // namespace

void cancel_requests_with(const std::stop_token& stop) { request_stop = stop; }

Aws::Client::ClientConfiguration sdk_configuration(const AwsOptions& options, std::string_view service) {
  start_sdk();
  Aws::Client::ClientConfiguration settings(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (!options.region.empty()) settings.region = options.region;
  settings.endpointOverride = endpoint_of(options, service);
  const char* system_bundle = std::getenv("SSL_CERT_FILE");  // libcurl does not look at it
  settings.caFile =
      options.ca_file.empty() && system_bundle != nullptr ? system_bundle : options.ca_file.c_str();
  settings.connectTimeoutMs = 5'000;
  settings.requestTimeoutMs = to_milliseconds(options.timeout);
  settings.disableExpectHeader = true;
  settings.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  // Many services other than Amazon's store the framing of trailing checksums as if it were data.
  settings.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  settings.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  return settings;
}

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> sdk_credentials(const AwsOptions& options) {
  start_sdk();
  return options.role.empty() ? own_credentials(options) : std::make_shared<AssumedRole>(options);
}

Failure sdk_failure(std::string_view where, const Aws::Client::AWSError<Aws::Client::CoreErrors>& error,
                    ErrorKind lasting) {
  using Code = Aws::Http::HttpResponseCode;
  const Code code = error.GetResponseCode();
  const std::string& name = error.GetExceptionName();
  if (code == Code::REQUEST_NOT_MADE) return unavailable("{}: {}", where, error.GetMessage());
  const bool refused = code == Code::UNAUTHORIZED || code == Code::FORBIDDEN || name.contains("Token") ||
                       name.contains("AccessDenied") || name.contains("Signature") ||
                       name == "InvalidSecurity";
  const bool passing = error.ShouldRetry() || static_cast<int>(code) >= 500 ||
                       code == Code::TOO_MANY_REQUESTS || code == Code::REQUEST_TIMEOUT ||
                       name == "NoSuchUpload" || name.contains("Throttl") || name == "OperationAborted" ||
                       name == "IncompleteBody";
  return Failure(Error{refused || passing ? ErrorKind::unavailable : lasting,
                       fmt::format("{}: the service answered {} {}: {}{}", where, static_cast<int>(code),
                                   name, error.GetMessage(), refused ? "; check the credentials" : "")});
}

}  // namespace weir::connectors
