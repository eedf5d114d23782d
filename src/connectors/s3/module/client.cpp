#include "connectors/s3/module/client.hpp"

#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <deque>
#include <future>

#include "connectors/s3/module/sdk.hpp"

namespace weir::connectors {
namespace {

namespace model = Aws::S3::Model;
using Code = Aws::Http::HttpResponseCode;

constexpr uint64_t least_part_bytes = uint64_t{8} << 20;
constexpr uint64_t most_parts = 10'000;
constexpr size_t parts_at_once = 4;

Aws::S3::S3ClientConfiguration configuration(const BucketOptions& options) {
  Aws::S3::S3ClientConfiguration settings(sdk_configuration(options, "S3"));
  settings.useVirtualAddressing = settings.endpointOverride.empty();
  return settings;
}

// A range of a file, as a request's body.
class Body {
 public:
  Body(const Descriptor& file, uint64_t offset, size_t length)
      : bytes_(std::make_unique_for_overwrite<unsigned char[]>(length)),
        length_(length),
        complete_(
            std::cmp_equal(::pread(file.get(), bytes_.get(), length, static_cast<off_t>(offset)), length)),
        buffer_(bytes_.get(), length) {}

  Status attach_to(auto& request) {
    if (!complete_) return fatal("cannot read a temporary file back");
    request.SetBody(std::make_shared<Aws::IOStream>(&buffer_));
    request.SetContentLength(static_cast<int64_t>(length_));
    return {};
  }

 private:
  std::unique_ptr<unsigned char[]> bytes_;
  size_t length_;
  bool complete_;
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

class SdkClient final : public S3Client {
 public:
  explicit SdkClient(const BucketOptions& options)
      : bucket_(options.bucket), sdk_(sdk_credentials(options), nullptr, configuration(options)) {}

  std::string shown(const std::string& key) const override { return fmt::format("s3://{}/{}", bucket_, key); }

  Result<std::optional<Object>> head(const std::string& key, const std::stop_token& stop) const override {
    const auto answer = sdk_.HeadObject(request<model::HeadObjectRequest>(stop).WithKey(key));
    if (answer.IsSuccess()) {
      // Some services answer for a prefix too.
      if (answer.GetResult().GetContentType().contains("directory")) return std::nullopt;
      return Object{key, static_cast<uint64_t>(answer.GetResult().GetContentLength()),
                    answer.GetResult().GetETag()};
    }
    if (answer.GetError().GetResponseCode() == Code::NOT_FOUND) return std::nullopt;
    return failure(key, answer.GetError());
  }

  Result<std::vector<Object>> list(const std::string& prefix, const std::stop_token& stop) const override {
    std::vector<Object> objects;
    auto page = request<model::ListObjectsV2Request>(stop).WithPrefix(prefix);
    while (true) {
      const auto result = WEIR_TRY(checked(prefix, sdk_.ListObjectsV2(page)));
      for (const model::Object& entry : result.GetContents()) {
        if (entry.GetKey().ends_with('/')) continue;  // a console's marker for a folder
        objects.push_back({entry.GetKey(), static_cast<uint64_t>(entry.GetSize()), entry.GetETag()});
      }
      if (!result.GetIsTruncated()) return objects;
      page.SetContinuationToken(result.GetNextContinuationToken());
    }
  }

  Result<std::string> get(const Object& object, uint64_t offset, size_t length,
                          const std::stop_token& stop) const override {
    auto range = request<model::GetObjectRequest>(stop).WithKey(object.name);
    range.SetRange(fmt::format("bytes={}-{}", offset, offset + length - 1));
    if (!object.version.empty()) range.SetIfMatch(object.version);
    const auto result = WEIR_TRY(checked(object.name, sdk_.GetObject(range)));
    std::string bytes(length, '\0');
    if (!result.GetBody().read(bytes.data(), std::ssize(bytes)))
      return unavailable("{}: the answer was cut short", shown(object.name));
    return bytes;
  }

  Status remove(const std::string& key, const std::stop_token& stop) const override {
    WEIR_TRY(checked(key, sdk_.DeleteObject(request<model::DeleteObjectRequest>(stop).WithKey(key))));
    return {};
  }

  Status put(const std::string& key, const Descriptor& file, uint64_t size,
             const std::stop_token& stop) const override {
    if (size > 2 * least_part_bytes) return put_in_parts(key, file, size, stop);
    Body body(file, 0, size);
    auto whole = request<model::PutObjectRequest>(stop).WithKey(key);
    whole.SetContentType(content_type);
    WEIR_TRY(body.attach_to(whole));
    WEIR_TRY(checked(key, sdk_.PutObject(whole)));
    return {};
  }

 private:
  static constexpr const char* content_type = "application/octet-stream";

  template <class Request>
  Request request(const std::stop_token& stop) const {
    auto made = cancellable<Request>(stop);
    made.SetBucket(bucket_);
    return made;
  }

  Failure failure(const std::string& key, const Aws::S3::S3Error& error) const {
    const Code code = error.GetResponseCode();
    const std::string& name = error.GetExceptionName();
    if (code == Code::PRECONDITION_FAILED)
      return fatal("{} was replaced while it was being read", shown(key));
    if (name == "NoSuchBucket") return fatal("{}: there is no such bucket", shown(key));
    if (name == "InvalidObjectState")  // a 403, which no other credentials would mend
      return fatal("{} is archived; restore it first", shown(key));
    if (code == Code::MOVED_PERMANENTLY)
      return fatal("{}: the bucket is in another region; set `region`", shown(key));
    return sdk_failure(shown(key), error, ErrorKind::fatal);
  }

  template <class Answer>
  Result<Answer> checked(const std::string& key,
                         Aws::Utils::Outcome<Answer, Aws::S3::S3Error> outcome) const {
    if (!outcome.IsSuccess()) return failure(key, outcome.GetError());
    return outcome.GetResultWithOwnership();
  }

  Status put_in_parts(const std::string& key, const Descriptor& file, uint64_t size,
                      const std::stop_token& stop) const {
    const auto start =
        request<model::CreateMultipartUploadRequest>(stop).WithKey(key).WithContentType(content_type);
    const std::string upload = WEIR_TRY(checked(key, sdk_.CreateMultipartUpload(start))).GetUploadId();
    Status status = complete(key, upload, file, size, stop);
    // Parts that are left are billed for.
    if (!status)
      sdk_.AbortMultipartUpload(
          request<model::AbortMultipartUploadRequest>(stop).WithKey(key).WithUploadId(upload));
    return status;
  }

  Status complete(const std::string& key, const std::string& upload, const Descriptor& file, uint64_t size,
                  const std::stop_token& stop) const {
    const uint64_t part_bytes = std::max(least_part_bytes, (size / most_parts) + 1);
    const auto send = [&](int number, uint64_t offset) -> Result<model::CompletedPart> {
      Body body(file, offset, std::min(part_bytes, size - offset));
      auto part =
          request<model::UploadPartRequest>(stop).WithKey(key).WithUploadId(upload).WithPartNumber(number);
      WEIR_TRY(body.attach_to(part));
      return model::CompletedPart().WithPartNumber(number).WithETag(
          WEIR_TRY(checked(key, sdk_.UploadPart(part))).GetETag());
    };
    model::CompletedMultipartUpload parts;
    std::deque<std::future<Result<model::CompletedPart>>> sending;
    int number = 0;
    for (uint64_t offset = 0; offset < size || !sending.empty(); sending.pop_front()) {
      for (; offset < size && sending.size() < parts_at_once; offset += part_bytes)
        sending.push_back(std::async(std::launch::async, send, ++number, offset));
      parts.AddParts(WEIR_TRY(sending.front().get()));
    }
    const auto end = request<model::CompleteMultipartUploadRequest>(stop)
                         .WithKey(key)
                         .WithUploadId(upload)
                         .WithMultipartUpload(parts);
    WEIR_TRY(checked(key, sdk_.CompleteMultipartUpload(end)));
    return {};
  }

  std::string bucket_;
  Aws::S3::S3Client sdk_;
};

}  // namespace

std::shared_ptr<S3Client> S3Client::open(const BucketOptions& options) {
  return std::make_shared<SdkClient>(options);
}

}  // namespace weir::connectors
