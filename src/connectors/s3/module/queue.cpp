#include <aws/sqs/SQSClient.h>
#include <aws/sqs/model/ChangeMessageVisibilityBatchRequest.h>
#include <aws/sqs/model/CreateQueueRequest.h>
#include <aws/sqs/model/DeleteMessageBatchRequest.h>
#include <aws/sqs/model/GetQueueAttributesRequest.h>
#include <aws/sqs/model/GetQueueUrlRequest.h>
#include <aws/sqs/model/PurgeQueueRequest.h>
#include <aws/sqs/model/ReceiveMessageRequest.h>
#include <aws/sqs/model/SendMessageBatchRequest.h>

#include "base/text.hpp"
#include "connectors/s3/module/sdk.hpp"

namespace weir::connectors {
namespace {

namespace model = Aws::SQS::Model;

constexpr std::chrono::seconds longest_poll{10};

int seconds(Duration time) { return static_cast<int>(std::chrono::ceil<std::chrono::seconds>(time).count()); }

int64_t number(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

bool is_missing(const Aws::SQS::SQSError& error) {
  return error.GetErrorType() == Aws::SQS::SQSErrors::QUEUE_DOES_NOT_EXIST ||
         error.GetExceptionName().contains("NonExistentQueue");
}

model::MessageAttributeValue attribute(const std::string& bytes) {
  if (is_utf8(bytes) && printable(bytes) == bytes)
    return model::MessageAttributeValue().WithDataType("String").WithStringValue(bytes);
  return model::MessageAttributeValue().WithDataType("Binary").WithBinaryValue(
      Aws::Utils::ByteBuffer(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()));
}

ReceivedMessage received(const model::Message& given) {
  ReceivedMessage message{given.GetMessageId(), given.GetReceiptHandle(), given.GetBody()};
  for (const auto& [name, value] : given.GetMessageAttributes()) {
    const Aws::Utils::ByteBuffer& binary = value.GetBinaryValue();
    message.attributes.emplace_back(
        name, binary.GetLength() == 0 ? value.GetStringValue()
                                      : std::string(reinterpret_cast<const char*>(binary.GetUnderlyingData()),
                                                    binary.GetLength()));
  }
  for (const auto& [name, value] : given.GetAttributes()) {
    if (name == model::MessageSystemAttributeName::MessageGroupId) message.group = value;
    if (name == model::MessageSystemAttributeName::SentTimestamp) message.sent_ms = number(value);
  }
  return message;
}

Aws::SQS::SQSClientConfiguration configuration(AwsOptions access) {
  access.timeout += longest_poll;
  return sdk_configuration(access, "SQS");
}

class SdkQueue final : public Queue {
 public:
  SdkQueue(QueueAddress address, const AwsOptions& access)
      : address_(std::move(address)), sdk_(sdk_credentials(access), nullptr, configuration(access)) {}

  Result<bool> exists(const std::stop_token& stop) override {
    auto question = cancellable<model::GetQueueUrlRequest>(stop).WithQueueName(address_.name);
    if (!address_.account.empty()) question.SetQueueOwnerAWSAccountId(address_.account);
    auto answer = sdk_.GetQueueUrl(question);
    if (!answer.IsSuccess() && is_missing(answer.GetError())) return false;
    const std::string url = WEIR_TRY(checked(std::move(answer))).GetQueueUrl();
    const std::scoped_lock lock(mutex_);
    url_ = url;
    return true;
  }

  Result<bool> redrives(const std::stop_token& stop) override {
    auto question = WEIR_TRY(request<model::GetQueueAttributesRequest>(stop));
    question.AddAttributeNames(model::QueueAttributeName::RedrivePolicy);
    const auto answer = WEIR_TRY(checked(sdk_.GetQueueAttributes(question)));
    return answer.GetAttributes().contains(model::QueueAttributeName::RedrivePolicy);
  }

  Result<std::vector<ReceivedMessage>> receive(size_t most, Duration hidden_for,
                                               const std::stop_token& stop) override {
    auto call = WEIR_TRY(request<model::ReceiveMessageRequest>(stop));
    call.WithMaxNumberOfMessages(static_cast<int>(most))
        .WithVisibilityTimeout(seconds(hidden_for))
        .WithWaitTimeSeconds(seconds(longest_poll))
        .AddMessageAttributeNames("All")
        .AddMessageSystemAttributeNames(model::MessageSystemAttributeName::All);
    const auto answer = WEIR_TRY(checked(sdk_.ReceiveMessage(call)));
    std::vector<ReceivedMessage> messages;
    for (const model::Message& message : answer.GetMessages()) messages.push_back(received(message));
    return messages;
  }

  Failures send(std::span<const OutgoingMessage* const> messages, const std::stop_token& stop) override {
    auto call = WEIR_TRY(request<model::SendMessageBatchRequest>(stop));
    for (const OutgoingMessage* message : messages) {
      auto entry = next_entry<model::SendMessageBatchRequestEntry>(call).WithMessageBody(message->body);
      for (const auto& [name, value] : message->attributes)
        entry.AddMessageAttributes(name, attribute(value));
      if (address_.is_fifo())
        entry.WithMessageGroupId(message->group).WithMessageDeduplicationId(message->deduplication_id);
      call.AddEntries(std::move(entry));
    }
    return failures(sdk_.SendMessageBatch(call), messages.size());
  }

  Failures remove(std::span<const std::string> receipts, const std::stop_token& stop) override {
    auto call = WEIR_TRY(request<model::DeleteMessageBatchRequest>(stop));
    for (const std::string& receipt : receipts)
      call.AddEntries(next_entry<model::DeleteMessageBatchRequestEntry>(call).WithReceiptHandle(receipt));
    return failures(sdk_.DeleteMessageBatch(call), receipts.size());
  }

  Failures hide(std::span<const std::string> receipts, Duration time, const std::stop_token& stop) override {
    auto call = WEIR_TRY(request<model::ChangeMessageVisibilityBatchRequest>(stop));
    for (const std::string& receipt : receipts) {
      call.AddEntries(next_entry<model::ChangeMessageVisibilityBatchRequestEntry>(call)
                          .WithReceiptHandle(receipt)
                          .WithVisibilityTimeout(seconds(time)));
    }
    return failures(sdk_.ChangeMessageVisibilityBatch(call), receipts.size());
  }

  Status create(Duration retention, const std::stop_token& stop) override {
    auto call = cancellable<model::CreateQueueRequest>(stop).WithQueueName(address_.name);
    call.AddAttributes(model::QueueAttributeName::MessageRetentionPeriod, std::to_string(seconds(retention)));
    if (address_.is_fifo()) call.AddAttributes(model::QueueAttributeName::FifoQueue, "true");
    WEIR_TRY(checked(sdk_.CreateQueue(call)));
    return {};
  }

  Result<uint64_t> purge(const std::stop_token& stop) override {
    auto question = WEIR_TRY(request<model::GetQueueAttributesRequest>(stop));
    question.AddAttributeNames(model::QueueAttributeName::ApproximateNumberOfMessages)
        .AddAttributeNames(model::QueueAttributeName::ApproximateNumberOfMessagesNotVisible);
    const auto answer = WEIR_TRY(checked(sdk_.GetQueueAttributes(question)));
    uint64_t count = 0;
    for (const auto& [name, value] : answer.GetAttributes()) count += number(value);
    WEIR_TRY(checked(sdk_.PurgeQueue(WEIR_TRY(request<model::PurgeQueueRequest>(stop)))));
    return count;
  }

 private:
  template <class Request>
  Result<Request> request(const std::stop_token& stop) {
    if (known_url().empty() && !WEIR_TRY(exists(stop))) return missing();
    return cancellable<Request>(stop).WithQueueUrl(known_url());
  }

  std::string known_url() {
    const std::scoped_lock lock(mutex_);
    return url_;
  }

  // An entry's id is its index.
  template <class Entry>
  static Entry next_entry(const auto& call) {
    return Entry().WithId(std::to_string(call.GetEntries().size()));
  }

  Failure missing() const { return fatal("{}: there is no such queue; check `region`", address_.shown()); }

  template <class Answer>
  Result<Answer> checked(Aws::Utils::Outcome<Answer, Aws::SQS::SQSError> outcome) const {
    if (outcome.IsSuccess()) return outcome.GetResultWithOwnership();
    if (is_missing(outcome.GetError())) return missing();
    const std::string& name = outcome.GetError().GetExceptionName();
    const bool about_content = name.contains("InvalidParameter") || name.contains("InvalidMessage") ||
                               name.contains("InvalidAttribute") || name.contains("TooLong") ||
                               name.contains("MessageAttributes");
    return sdk_failure(address_.shown(), outcome.GetError(),
                       about_content ? ErrorKind::bad_record : ErrorKind::fatal);
  }

  template <class Outcome>
  Failures failures(Outcome outcome, size_t count) const {
    const auto answer = WEIR_TRY(checked(std::move(outcome)));
    std::vector<FailedEntry> failed;
    for (const model::BatchResultErrorEntry& entry : answer.GetFailed()) {
      const auto index = static_cast<size_t>(number(entry.GetId()));
      if (index >= count)
        return unavailable("{}: the answer names an entry that was not sent", address_.shown());
      failed.push_back(
          {index, entry.GetSenderFault(), fmt::format("{}: {}", entry.GetCode(), entry.GetMessage())});
    }
    return failed;
  }

  const QueueAddress address_;
  Aws::SQS::SQSClient sdk_;
  std::mutex mutex_;
  std::string url_;
};

}  // namespace

std::unique_ptr<Queue> open_queue(const QueueAddress& address, const AwsOptions& access) {
  return std::make_unique<SdkQueue>(address, access);
}

}  // namespace weir::connectors
