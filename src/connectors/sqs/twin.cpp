#include "connectors/sqs/twin.hpp"

#include "connectors/twins/naming.hpp"

namespace weir::connectors {
namespace {

class QueueTwin final : public config::Twin {
 public:
  QueueTwin(QueueAddress address, AwsOptions access)
      : address_(std::move(address)), access_(std::move(access)) {}

  std::string address() const override { return address_.shown(); }
  std::string place() const override { return address_.shown(); }
  // Whoever receives a message takes it from every other run.
  bool exclusive() const override { return true; }

  Result<bool> exists(const std::stop_token& cancel) override { return WEIR_TRY(open())->exists(cancel); }

  Status create(const std::stop_token& cancel) override {
    if (!address_.account.empty()) return fatal("weir creates no queue in another account");
    return WEIR_TRY(open())->create(twin_lifetime, cancel);
  }

  Result<std::string> creation_command(const std::stop_token& /*cancel*/) override {
    return fmt::format("aws sqs create-queue --queue-name {} --attributes MessageRetentionPeriod={}{}",
                       shell_word(address_.name), to_milliseconds(twin_lifetime) / 1000,
                       address_.is_fifo() ? ",FifoQueue=true" : "");
  }

  Result<Purged> purge(bool own, const std::stop_token& cancel) override {
    if (!own) return Purged{0, "any messages that were not received, until the queue's retention ends"};
    const auto queue = WEIR_TRY(open());
    if (!WEIR_TRY(queue->exists(cancel))) return Purged();
    return Purged{WEIR_TRY(queue->purge(cancel))};
  }

 private:
  Result<std::unique_ptr<Queue>> open() const { return address_.open(access_); }

  QueueAddress address_;
  AwsOptions access_;
};

}  // namespace

Result<std::optional<QueueAddress>> twin_queue(const config::EndpointSpec& spec,
                                               const QueueAddress& production) {
  if (spec.named_twin == no_twin) return std::nullopt;
  if (const std::optional<config::Url> url = WEIR_TRY(twin_url(spec)))
    return WEIR_TRY(QueueAddress::parse(*url));
  QueueAddress twin = production;
  if (spec.named_twin.empty()) {
    twin.name.insert(twin.is_fifo() ? twin.name.rfind('.') : twin.name.size(), twin_suffix);
  } else {
    twin.name = spec.named_twin;
  }
  return twin;
}

std::vector<std::unique_ptr<config::Twin>> queue_twins(const std::optional<QueueAddress>& twin,
                                                       const AwsOptions& access) {
  if (!twin) return {};
  return only(std::make_unique<QueueTwin>(*twin, access));
}

}  // namespace weir::connectors
